//! A board's full trace, which it sends only while someone follows it.

use yew::prelude::*;

use crate::control::{Monitor, use_watch};
use crate::state::membership::Membership;
use crate::view::IdProps;
use crate::view::dashboard::{ConsoleView, DashboardView};
use crate::view::frame::use_workspace;
use crate::view::widgets::{banner, slot};

#[component]
pub fn Live(&IdProps { id }: &IdProps) -> Html {
    let may_change = use_workspace().may_change();
    let monitor = (*use_memo(id, |&id| Monitor::new(id, may_change))).clone();
    use_watch(monitor.notice.watchers());
    use_watch(monitor.interrupted.watchers());
    use_effect_with(monitor.clone(), |monitor| {
        monitor.follow();
        let monitor = monitor.clone();
        move || monitor.close()
    });
    let dismiss = monitor.action(|monitor| monitor.notice.set(None));
    html! {
        <div class="card live" role="tabpanel" aria-label="Live trace">
            <div class="live-console">
                <div class="pane-head">
                    <h2>{"Console"}</h2>
                    if monitor.interrupted.get() {
                        <span class="state is-waiting" role="status">{"Reconnecting…"}</span>
                    }
                </div>
                {slot(monitor.notice.get().map(|notice| banner(notice, "Dismiss", dismiss)))}
                <ConsoleView monitor={&monitor} hidden=false />
            </div>
            <DashboardView {monitor} />
        </div>
    }
}
