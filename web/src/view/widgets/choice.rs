//! A list to choose one of.

use serde::Serialize;
use web_sys::{HtmlInputElement, HtmlSelectElement};
use yew::prelude::*;

use crate::state::words::{slug, title};

/// The text of the field that an event came from.
pub fn typed(event: &Event) -> String {
    event.target_unchecked_into::<HtmlInputElement>().value()
}

/// The options for some values of one of the API's enumerations, after one for none of them if it is named.
pub fn choices<T: Serialize>(none: Option<&str>, values: &[T]) -> Vec<(String, String)> {
    let none = none.map(|label| (String::new(), label.to_owned()));
    none.into_iter().chain(values.iter().map(|value| (slug(value), title(value)))).collect()
}

#[derive(PartialEq, Properties)]
pub struct ChoiceProps {
    pub label: AttrValue,
    /// With a name it is a form's field, under its label. Without, only a screen reader has the label.
    #[prop_or_default]
    pub name: Option<AttrValue>,
    /// Each one's value, and then its text.
    pub options: Vec<(String, String)>,
    /// The user's choice stays until this changes.
    #[prop_or_default]
    pub value: Option<String>,
    #[prop_or_default]
    pub on_change: Callback<String>,
}

#[component]
pub fn Choice(props: &ChoiceProps) -> Html {
    let node = use_node_ref();
    let first = props.options.first().map(|(value, _)| value.clone()).unwrap_or_default();
    let wanted = (props.value.clone(), props.options.is_empty());
    use_effect_with((node.clone(), wanted), move |(node, (value, _))| {
        node.cast::<HtmlSelectElement>()
            .inspect(|it| it.set_value(value.as_ref().unwrap_or(&first)));
    });
    let select = html! {
        <select ref={node} name={props.name.clone()} aria-label={&props.label}
            onchange={props.on_change.reform(|event: Event| typed(&event))}>
            for (value, text) in &props.options {
                <option key={value.clone()} value={value.clone()}>{text}</option>
            }
        </select>
    };
    match props.name {
        Some(_) => html! { <div class="field"><label>{&props.label}{select}</label></div> },
        None => select,
    }
}
