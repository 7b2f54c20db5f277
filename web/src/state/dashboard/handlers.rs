//! What a board says of its eBPF handlers.

use std::collections::BTreeMap;

use serde_json::Value;
use tussock_api::event::{Detail, Event};
use tussock_api::handler::HandlerInput;

use super::insert_bounded;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Live {
    pub runs: u32,
    pub throttled: u32,
    /// Its last event, with its present variables.
    pub last: HandlerInput,
    /// It outlasts the version that failed, so that a fix can be tried on it.
    pub failed: Option<HandlerInput>,
}

#[derive(Default)]
pub struct Handlers(BTreeMap<String, Live>);

impl Handlers {
    pub fn apply(&mut self, event: &Event) {
        let known = || self.0.get(&event.name).cloned().unwrap_or_default();
        let live = match &event.detail {
            Detail::Handler { runs, throttled, input } => {
                Live { runs: *runs, throttled: *throttled, last: (**input).clone(), ..known() }
            }
            Detail::Fault { input: Some(input), .. } => {
                Live { failed: Some((**input).clone()), ..known() }
            }
            _ => return,
        };
        insert_bounded(&mut self.0, event.name.clone(), live);
    }

    pub fn get(&self, name: &str) -> Option<&Live> {
        self.0.get(name)
    }
}

/// A variable's value, with room to break the line of an array.
pub fn value_text(value: &Value) -> String {
    value.to_string().replace(',', ", ")
}

#[cfg(test)]
mod tests {
    use tussock_api::event::{Cause, Outcome};

    use super::*;
    use crate::state::dashboard::event;

    #[test]
    fn the_input_of_a_fault_is_kept_while_the_handler_runs_on() {
        let input = |value| Box::new(HandlerInput { value, ..HandlerInput::default() });
        let (cause, outcome, message, backtrace) =
            (Cause::Panic, Outcome::End, String::new(), Vec::new());
        let fault = Detail::Fault {
            cause,
            outcome,
            message,
            file: None,
            line: None,
            backtrace,
            input: Some(input(7)),
        };
        let mut handlers = Handlers::default();
        handlers.apply(&event(1, "echo", fault));
        handlers.apply(&event(
            2,
            "echo",
            Detail::Handler { runs: 5, throttled: 0, input: input(8) },
        ));
        assert_eq!(
            handlers.get("echo"),
            Some(&Live { runs: 5, throttled: 0, last: *input(8), failed: Some(*input(7)) })
        );
    }
}
