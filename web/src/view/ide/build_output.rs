//! The build's log and its problems.

use tussock_api::build::{BuildStatus, Diagnostic, Severity};
use yew::prelude::*;

use super::IdeProps;
use crate::control::use_watch;
use crate::state::build::BuildState;
use crate::state::format;
use crate::view::widgets::{Icon, Placeholder, alert, slot, use_tail};

fn failure(build: &BuildState) -> Option<Html> {
    let Some(BuildStatus::Failed { failure }) = build.status() else { return None };
    Some(alert(&failure.message))
}

#[component]
pub fn BuildLog(IdeProps { ide }: &IdeProps) -> Html {
    use_watch(ide.build.watchers());
    let following = use_state(|| true);
    let set_following = following.setter();
    let (node, onscroll) = use_tail(*following, Callback::from(move |to| set_following.set(to)));
    let build = ide.build.read();
    let mut text = match build.dropped_lines {
        0 => String::new(),
        dropped => format!("[{} not shown]\n", format::counted(dropped as u64, "earlier line")),
    };
    text.extend(build.log.iter().flat_map(|line| [line, "\n"]));
    html! {
        <div ref={node} class="panel scrolls" role="tabpanel" aria-label="Build" tabindex="0" {onscroll}>
            if let Some(summary) = build.summary() {
                <pre class="build-log">{text}</pre>
                {slot(failure(&build))}
                <div class="build-foot">
                    <span>{summary}</span>
                    if build.is_busy() {
                        <button class="button" onclick={ide.action(|ide| ide.cancel_build())}>
                            {"Cancel build"}
                        </button>
                    }
                </div>
            } else {
                <Placeholder title="Nothing has been built yet" detail="Press Run, or Ctrl+Enter." />
            }
        </div>
    }
}

#[component]
pub fn Problems(IdeProps { ide }: &IdeProps) -> Html {
    use_watch(ide.build.watchers());
    let build = ide.build.read();
    let version = build.build.as_ref().map(|build| build.version);
    let problem = |(index, diagnostic): (usize, &Diagnostic)| {
        let Diagnostic { file, line, column, .. } = diagnostic.clone();
        let place = format!("{file}:{line}:{column}");
        let onclick = ide.callback(move |ide, event: MouseEvent| {
            event.prevent_default();
            ide.reveal(version, &file, line, column);
        });
        let (class, icon) = match diagnostic.level {
            Severity::Error => ("is-error", Icon::Error),
            Severity::Warning => ("is-warning", Icon::Warning),
            Severity::Note => ("is-note", Icon::File),
        };
        html! {
            <details class={classes!("problem", class)} open={index == 0}>
                <summary>
                    {icon.html()}
                    <span>{&diagnostic.message}</span>
                    <button class="link" {onclick}>{place}</button>
                </summary>
                <pre>{diagnostic.rendered.trim_end()}</pre>
            </details>
        }
    };
    let content = match build.status() {
        _ if !build.diagnostics.is_empty() => html! {
            <>{for build.diagnostics.iter().enumerate().map(problem)}</>
        },
        _ if build.is_busy() => html! { <Placeholder title="No problems so far" /> },
        Some(BuildStatus::Succeeded { .. }) => html! {
            <Placeholder title="No problems" detail="The last build had no errors or warnings." />
        },
        Some(BuildStatus::Failed { .. }) => html! {},
        _ => html! {
            <Placeholder title="Not checked yet" detail="Errors and warnings appear here after Run." />
        },
    };
    html! {
        <div class="panel scrolls" role="tabpanel" aria-label="Problems" tabindex="0">
            {failure(&build).filter(|_| !build.is_explained_by_diagnostics())}
            {content}
        </div>
    }
}
