//! Keeps a log scrolled to its end until the user scrolls up.

use std::cell::Cell;

use web_sys::Element;
use yew::prelude::*;

/// Gives the log's `ref` and `onscroll`. `on_follow` hears when `following` should change.
#[hook]
pub fn use_tail(following: bool, on_follow: Callback<bool>) -> (NodeRef, Callback<Event>) {
    let node = use_node_ref();
    let last_top = use_memo((), |()| Cell::new(0));
    let (scrolled, top) = (node.clone(), last_top.clone());
    use_effect(move || {
        if let Some(log) = scrolled.cast::<Element>().filter(|_| following) {
            log.set_scroll_top(log.scroll_height());
            top.set(log.scroll_top());
        }
    });
    let onscroll = Callback::from(move |event: Event| {
        let log: Element = event.target_unchecked_into();
        let is_at_end = log.scroll_height() - log.scroll_top() - log.client_height() < 8;
        // New lines also leave the end out of view for a moment, but only the user moves up.
        let moved_up = log.scroll_top() < last_top.replace(log.scroll_top());
        if is_at_end != following && (is_at_end || moved_up) {
            on_follow.emit(is_at_end);
        }
    });
    (node, onscroll)
}
