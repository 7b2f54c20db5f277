//! A workspace's signing key.

use tussock_api::deploy::SigningKey;
use yew::prelude::*;

use crate::view::widgets::{FormButton, SELDOM_MS, posting, section, use_poll};

#[derive(PartialEq, Properties)]
pub struct KeyProps {
    /// The key's route in its workspace.
    pub path: String,
    /// Whose they are.
    pub boards: &'static str,
}

#[component]
pub fn Key(KeyProps { path, boards }: &KeyProps) -> Html {
    let key = use_poll::<SigningKey>(path.clone(), SELDOM_MS);
    let content = key.view("the key", |key| {
        html! {
            <ul class="rows">
                <li>
                    <span class="row-title"><code>{format!("{:08x}", key.key_id)}</code></span>
                    <span class="note">{format!("{boards} install only what it has signed")}</span>
                    <FormButton label="Replace" title="Replace the signing key" action="Replace"
                        on_submit={posting(path.clone())}>
                        <p>{"Each board takes the new key with its next deploy, and then refuses the old one."}</p>
                    </FormButton>
                </li>
            </ul>
        }
    });
    section("Signing key", html! {}, html! { <div class="card">{content}</div> })
}
