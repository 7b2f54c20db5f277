//! The source that was deployed, around one line.

use tussock_api::Uuid;
use yew::prelude::*;

use crate::control::source_of;
use crate::state::fleet::versions::excerpt;
use crate::view::widgets::{Placeholder, section, use_load};

#[derive(PartialEq, Properties)]
pub struct SourceProps {
    pub build: Option<Uuid>,
    pub place: Option<(String, u32)>,
}

#[component]
pub fn Source(SourceProps { build, place }: &SourceProps) -> Html {
    let build = *build;
    let source = use_load(build, async move || match build {
        Some(build) => source_of(build).await.map(Some),
        None => Ok(None),
    });
    let content = source.view("the source", |source| {
        let Some(source) = source else {
            return html! { <Placeholder title="No source" detail="This server does not have the build that the board ran." /> };
        };
        let found = place.as_ref().and_then(|(path, line)| Some((source.files.get(path)?, *line)));
        let Some((text, at)) = found else {
            return html! { <Placeholder title="No line" detail="The fault was not traced to a file of the project." /> };
        };
        html! {
            <ol class="source scrolls" tabindex="0">
                for (number, line) in excerpt(text, at) {
                    <li data-number={number.to_string()} aria-current={(number == at).then_some("location")}>{line}</li>
                }
            </ol>
        }
    });
    let tools =
        html! { <code>{place.as_ref().map(|(path, line)| format!("{path}:{line}"))}</code> };
    section("Deployed source", tools, html! { <div class="card">{content}</div> })
}
