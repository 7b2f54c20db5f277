//! The application is two WebAssembly modules, so that a first visit downloads only the IDE. They take
//! turns with the page, and each passes on what it knows of the user.

use std::cell::RefCell;
use std::rc::Rc;

use yew::AppHandle;
use yew::prelude::*;

use super::frame::Frame;
use super::{
    App, AppProps, UnknownPage, account, classes, fleet, home, ide, join, releases, rollouts,
    settings,
};
use crate::browser::{document, shim, window};
use crate::control::{Handle, Session};
use crate::state::route::Route;

#[derive(Clone, Copy)]
pub struct Part {
    /// It has none for the other part's routes.
    pub(super) page: fn(Route) -> Option<Html>,
    /// The other part's name in `shim/parts.ts`.
    other: &'static str,
}

impl PartialEq for Part {
    fn eq(&self, other: &Self) -> bool {
        self.other == other.other
    }
}

pub const IDE: Part = Part { page: ide_page, other: "fleet" };
pub const FLEET: Part = Part { page: fleet_page, other: "ide" };

fn ide_page(route: Route) -> Option<Html> {
    match route {
        Route::Home => Some(html! { <home::Home /> }),
        Route::Project(id) => Some(html! { <ide::ProjectPage key={id.to_string()} {id} /> }),
        _ => None,
    }
}

fn fleet_page(route: Route) -> Option<Html> {
    let content = match route {
        Route::Home | Route::Project(_) => return None,
        Route::Account => return Some(html! { <account::AccountPage /> }),
        Route::Administration => {
            return Some(html! { <super::administration::AdministrationPage /> });
        }
        Route::Join => return Some(html! { <join::JoinPage /> }),
        Route::Shared => return Some(html! { <super::shared::SharedPage /> }),
        Route::Reference => return Some(html! { <super::reference::ReferencePage /> }),
        Route::Tutorial => return Some(html! { <super::reference::TutorialPage /> }),
        Route::Laptop => return Some(html! { <super::laptop::LaptopPage /> }),
        Route::Code => return Some(html! { <classes::CodePage /> }),
        Route::Unknown => return Some(html! { <UnknownPage /> }),
        Route::Fleet => html! { <fleet::FleetPage /> },
        Route::Board(id) => html! { <fleet::BoardPage {id} /> },
        Route::Fault(id) => html! { <fleet::FaultPage {id} /> },
        Route::Releases => html! { <releases::ReleasesPage /> },
        Route::Rollouts => html! { <rollouts::RolloutsPage /> },
        Route::NewRollout(release) => html! { <rollouts::NewRolloutPage {release} /> },
        Route::Rollout(id) => html! { <rollouts::RolloutPage {id} /> },
        Route::Classes => html! { <classes::ClassesPage /> },
        Route::Class(id, tab) => html! { <classes::ClassPage {id} {tab} /> },
        Route::NewAssignment(id) => html! { <classes::NewAssignmentPage {id} /> },
        Route::Assignment(id) => html! { <classes::AssignmentPage {id} /> },
        Route::EditAssignment(id) => html! { <classes::EditAssignmentPage {id} /> },
        Route::Settings => html! { <settings::SettingsPage /> },
    };
    Some(html! { <Frame>{content}</Frame> })
}

thread_local! {
    static RUNNING: RefCell<Option<AppHandle<App>>> = const { RefCell::new(None) };
}

/// Draws that part in place of whatever the page's body has.
pub fn start(part: Part, handover: &str) {
    // Yew listens for events at its root, which the two parts must therefore not share.
    let root = document().create_element("div").expect("div is a valid name");
    root.set_class_name("application");
    document().body().inspect(|body| body.replace_children_with_node_1(&root));
    let props = AppProps { part, session: Handle::new(Session::new(handover)) };
    RUNNING.set(Some(yew::Renderer::<App>::with_root_and_props(root, props).render()));
}

/// Gives the page to the other part once that has loaded, if it is still `wanted` then.
#[hook]
pub(super) fn use_handover(part: Part, session: Handle<Session>, wanted: bool) {
    use_effect_with(wanted, move |&wanted| {
        let alive = Rc::new(());
        let waiting = Rc::downgrade(&alive);
        if wanted {
            session.spawn(async move |session| match shim::load_part(part.other).await {
                _ if waiting.strong_count() == 0 => {}
                Ok(start) => {
                    RUNNING.take().into_iter().for_each(AppHandle::destroy);
                    start.call1(&wasm_bindgen::JsValue::NULL, &session.handover().into()).ok();
                }
                // An upgraded server has other modules. A fresh page finds them, or says why not.
                Err(_) => _ = window().location().reload(),
            });
        }
        || drop(alive)
    });
}
