//! The virtual board's power switch and harvester, and the warning of a transaction that is too long for them.

use tussock_api::power::{DRAW_MICROWATTS, OFF_MILLIVOLTS, ON_MILLIVOLTS, SPELL_MICROS, span};
use yew::prelude::*;

use super::IdeProps;
use crate::control::{Overlay, use_store, use_watch};
use crate::state::harvester::{HarvesterForm, KINDS, LABELS};
use crate::view::dashboard::{stall_link, stall_text, stall_title};
use crate::view::widgets::{Choice, FormDialog, submit, typed};

#[component]
pub fn PowerControls(IdeProps { ide }: &IdeProps) -> Html {
    use_watch(ide.monitor.dashboard.watchers());
    let is_on = ide.monitor.dashboard.read().power.off_since.is_none();
    html! {
        <div class="generator">
            <button class="switch" role="switch" aria-checked={is_on.to_string()}
                onclick={ide.action(|ide| ide.switch_power())}>
                {"Power"}
            </button>
            <button class="button is-small" onclick={ide.action(|ide| ide.show(Overlay::Harvester))}>
                {"Harvester…"}
            </button>
        </div>
    }
}

#[component]
pub fn HarvesterDialog(IdeProps { ide }: &IdeProps) -> Html {
    let present = ide.monitor.dashboard.read().power.harvester;
    let store = use_store(move || HarvesterForm::new(present));
    let form = store.get();
    let field = |index: usize| {
        let oninput = store.callback(move |store, event: InputEvent| {
            store.update(|form| form.texts[index] = typed(&event));
        });
        html! {
            <div key={index} class="field">
                <label>
                    {LABELS[index]}
                    <input inputmode="decimal" autocomplete="off" value={form.texts[index].clone()} {oninput} />
                </label>
            </div>
        }
    };
    let options = Vec::from(KINDS.map(|(name, title)| (name.to_owned(), title.to_owned())));
    let on_change = store.callback(|store, kind| store.update(|form| form.kind = kind));
    let (handle, chosen) = (ide.clone(), store.clone());
    let on_submit = submit(async move |_| {
        // The reason is on show already.
        let (harvester, _) = chosen.get().outcome().map_err(|_| "Nothing has been changed.")?;
        handle.set_harvester(harvester).await.map_err(|problem| problem.message)
    });
    let (class, outcome) = match form.outcome() {
        Ok((_, words)) => ("alert is-quiet", words),
        Err(remedy) => ("alert", remedy),
    };
    let [least, most] = [*SPELL_MICROS.start(), *SPELL_MICROS.end()].map(span);
    let limits = format!("The times on and off can each be from {least} to {most}.");
    let hint = match form.kind.as_str() {
        "period" => limits,
        "capacitor" => {
            let [on, off, draw] =
                [ON_MILLIVOLTS, OFF_MILLIVOLTS, DRAW_MICROWATTS].map(|it| f64::from(it) / 1e3);
            format!("The board starts at {on} V, draws {draw} mW, and stops at {off} V. {limits}")
        }
        _ => "A harvester cuts the power again and again. RAM is lost each time, and persistent memory is kept.".into(),
    };
    html! {
        <FormDialog title="Harvester" action="Apply" {on_submit} on_close={ide.action(|ide| ide.shell.overlay.set(None))}>
            <Choice name="kind" label="Supply" {options} value={form.kind.clone()} {on_change} />
            <div class="field-pair" hidden={form.fields().is_empty()}>{for form.fields().map(field)}</div>
            <p class="note">{hint}</p>
            <p {class} role="status">{outcome}</p>
        </FormDialog>
    }
}

/// It stays still while the board reports the same stall at every boot.
#[component]
pub fn StallBanner(IdeProps { ide }: &IdeProps) -> Html {
    use_watch(ide.monitor.board.watchers());
    use_watch(ide.monitor.dashboard.watchers());
    let (stalls, handle) = (ide.stalls(), ide.clone());
    use_effect_with(stalls.clone(), move |_| handle.show_marks());
    let [stall, others @ ..] = &stalls[..] else { return html! {} };
    html! {
        <div class="banner is-danger" role="alert">
            <span>
                <strong>{stall_title(stall)}{". "}</strong>
                {stall_text(stall)}
                if !others.is_empty() {
                    {format!(" The Power tab lists {} more.", others.len())}
                }
            </span>
            {stall_link(&ide.monitor, stall)}
        </div>
    }
}
