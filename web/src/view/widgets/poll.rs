//! Something that a view keeps fetching, for as long as the tab is shown.

use std::rc::Rc;

use gloo_timers::future::TimeoutFuture;
use serde::de::DeserializeOwned;
use tussock_api::ProblemCode;
use yew::prelude::*;

use super::load::Load;
use crate::browser::{api, document};
use crate::control::use_watch;
use crate::view::use_session;

/// For what someone watches change.
pub const OFTEN_MS: u32 = 2000;
/// For what changes slowly or costs the server more.
pub const SELDOM_MS: u32 = 6000;
/// How often a hidden tab looks whether it is shown again.
const HIDDEN_MS: u32 = 500;

/// Fetches again `pause_ms` after each answer, and at once when `path` changes or the user has changed
/// something. The last good answer stays while the server is away.
#[hook]
pub fn use_poll<T>(path: String, pause_ms: u32) -> Load<T>
where
    T: DeserializeOwned + 'static,
{
    let session = use_session();
    use_watch(session.revision.watchers());
    let answer = use_mut_ref(|| None::<Rc<api::Result<T>>>);
    let redraw = use_force_update();
    let (shown, reload) = (answer.borrow().clone(), session.action(|session| session.refresh()));
    use_effect_with((path, session.revision.get()), move |(path, _)| {
        let (alive, path) = (Rc::new(()), path.clone());
        let wanted = Rc::downgrade(&alive);
        session.spawn(async move |session| {
            while wanted.strong_count() > 0 {
                let result = api::get::<T>(&path).await;
                if wanted.strong_count() == 0 {
                    return;
                }
                let is_passing = result.as_ref().is_err_and(|problem| {
                    matches!(problem.code, ProblemCode::Unavailable | ProblemCode::Throttled)
                });
                let keeps = is_passing && matches!(answer.borrow().as_deref(), Some(Ok(_)));
                if session.is_unreachable.get() != keeps {
                    session.is_unreachable.set(keeps);
                }
                if !keeps {
                    answer.replace(Some(Rc::new(result)));
                    redraw.force_update();
                }
                TimeoutFuture::new(pause_ms).await;
                while document().hidden() && wanted.strong_count() > 0 {
                    TimeoutFuture::new(HIDDEN_MS).await;
                }
            }
        });
        || drop(alive)
    });
    Load { answer: shown, reload }
}
