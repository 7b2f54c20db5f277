//! Who is using the page, and where in it they are.

use gloo_timers::future::TimeoutFuture;
use tussock_api::ProblemCode;
use tussock_api::account::{Account, Credentials};
use tussock_api::project::{NewProject, Project};
use wasm_bindgen::JsValue;

use super::Store;
use crate::browser::{api, backoff_ms, window};
use crate::state::route::Route;

#[derive(Clone, PartialEq)]
pub enum Identity {
    /// The server has not said yet.
    Unknown,
    Nobody,
    /// A guest or a named account.
    Known(Account),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    SignIn,
    SignUp,
}

pub struct Session {
    pub route: Store<Route>,
    pub identity: Store<Identity>,
    /// The form that is open over the page.
    pub entry: Store<Option<Entry>>,
}

impl Session {
    pub fn new() -> Self {
        let (route, identity) = (Store::new(present_route()), Store::new(Identity::Unknown));
        Session { route, identity, entry: Store::default() }
    }

    pub fn navigate(&self, route: Route) {
        let push = |history: web_sys::History| {
            history.push_state_with_url(&JsValue::NULL, "", Some(&route.path()))
        };
        if window().history().and_then(push).is_ok() {
            self.route.set(route);
        }
    }

    /// Follows the browser's Back and Forward.
    pub fn follow_address(&self) {
        self.route.set(present_route());
    }

    pub async fn identify_until_answered(&self) {
        for failures in 0.. {
            match api::get("/account").await {
                Ok(account) => return self.identity.set(Identity::Known(account)),
                Err(problem) if problem.code == ProblemCode::SignedOut => {
                    return self.identity.set(Identity::Nobody);
                }
                Err(_) => TimeoutFuture::new(backoff_ms(failures)).await,
            }
        }
    }

    pub async fn enter(&self, entry: Entry, credentials: &Credentials) -> api::Result<()> {
        let path = match entry {
            Entry::SignIn => "/session",
            Entry::SignUp => "/accounts",
        };
        self.identity.set(Identity::Known(api::post(path, credentials).await?));
        Ok(())
    }

    pub async fn sign_out(&self) -> api::Result<()> {
        api::delete("/session").await?;
        self.identity.set(Identity::Nobody);
        self.navigate(Route::Home);
        Ok(())
    }

    /// Makes a project and opens it. Someone with no account becomes a guest.
    pub async fn start_project(&self, template: String) -> api::Result<()> {
        let account = api::post_empty("/guests").await?;
        let new = NewProject { template: Some(template), ..NewProject::default() };
        let project: Project = api::post("/projects", &new).await?;
        self.identity.set(Identity::Known(account));
        self.navigate(Route::Project(project.id));
        Ok(())
    }
}

fn present_route() -> Route {
    Route::parse(&window().location().pathname().unwrap_or_default())
}
