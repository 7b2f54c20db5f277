//! Something that a view fetches, with its loading and failed states.

use std::rc::Rc;

use yew::prelude::*;

use super::{Placeholder, loading};
use crate::browser::api;

pub struct Load<T> {
    /// The latest answer. It stays while a newer one is fetched.
    pub answer: Option<Rc<api::Result<T>>>,
    pub reload: Callback<()>,
}

impl<T> Load<T> {
    pub fn value(&self) -> Option<&T> {
        self.answer.as_deref()?.as_ref().ok()
    }

    pub fn view(&self, what: &str, show: impl FnOnce(&T) -> Html) -> Html {
        match self.answer.as_deref() {
            None => loading(what),
            Some(Ok(value)) => show(value),
            Some(Err(problem)) => html! {
                <Placeholder title={format!("Could not load {what}")} detail={problem.message.clone()}>
                    <button class="button" onclick={self.reload.reform(drop)}>{"Try again"}</button>
                </Placeholder>
            },
        }
    }
}

/// Fetches when the component appears, when `key` changes and on `reload`.
#[hook]
pub fn use_load<T, K, F, R>(key: K, fetch: F) -> Load<T>
where
    T: 'static,
    K: PartialEq + 'static,
    F: FnOnce() -> R + 'static,
    R: Future<Output = api::Result<T>> + 'static,
{
    let answer = use_state(|| None);
    let attempt = use_state(|| 0u32);
    let setter = answer.setter();
    use_effect_with((key, *attempt), move |_| {
        let alive = Rc::new(());
        let wanted = Rc::downgrade(&alive);
        wasm_bindgen_futures::spawn_local(async move {
            let result = fetch().await;
            if wanted.strong_count() > 0 {
                setter.set(Some(Rc::new(result)));
            }
        });
        || drop(alive)
    });
    Load { answer: (*answer).clone(), reload: Callback::from(move |()| attempt.set(*attempt + 1)) }
}
