//! A stream of Server-Sent Events that goes on from its cursor, whatever interrupts it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use gloo_events::EventListener;
use gloo_timers::callback::Timeout;
use tussock_api::BASE;
use wasm_bindgen::JsCast;
use web_sys::{EventSource, MessageEvent};

use super::{backoff_ms, document};

pub enum Signal {
    Connected,
    Interrupted,
    Message(String),
}

/// Dropping it closes the stream.
pub struct Stream {
    _inner: Rc<Inner>,
    _visibility: EventListener,
}

struct Inner {
    path: String,
    cursor: RefCell<String>,
    failures: Cell<u32>,
    connection: RefCell<Option<Connection>>,
    retry: RefCell<Option<Timeout>>,
    receive: Box<dyn Fn(Signal)>,
}

struct Connection {
    source: EventSource,
    _listeners: [EventListener; 3],
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.source.close();
    }
}

impl Stream {
    /// A hidden tab lets go of its streams, since a browser allows only six connections to a server.
    pub fn open(path: String, receive: impl Fn(Signal) + 'static) -> Self {
        let inner = Rc::new(Inner {
            path,
            cursor: RefCell::default(),
            failures: Cell::new(0),
            connection: RefCell::default(),
            retry: RefCell::default(),
            receive: Box::new(receive),
        });
        inner.connect();
        let shown = inner.clone();
        let visibility =
            EventListener::new(&document(), "visibilitychange", move |_| shown.connect());
        Stream { _inner: inner, _visibility: visibility }
    }
}

impl Inner {
    fn connect(self: &Rc<Self>) {
        self.connection.take();
        self.retry.take();
        if document().hidden() {
            return;
        }
        let mut address = format!("{BASE}{}", self.path);
        if !self.cursor.borrow().is_empty() {
            address += &format!("?after={}", js_sys::encode_uri_component(&self.cursor.borrow()));
        }
        let Ok(source) = EventSource::new(&address) else { return self.reconnect_later() };
        let listen = |name: &'static str, handle: fn(&Rc<Self>, &web_sys::Event)| {
            let inner = Rc::downgrade(self);
            EventListener::new(&source, name, move |event| {
                inner.upgrade().inspect(|inner| handle(inner, event));
            })
        };
        let listeners = [
            listen("open", |inner, _| (inner.receive)(Signal::Connected)),
            listen("message", |inner, event| inner.take_message(event.unchecked_ref())),
            // The browser's own retry gives up for good at a proxy's first error page.
            listen("error", |inner, _| inner.reconnect_later()),
        ];
        self.connection.replace(Some(Connection { source, _listeners: listeners }));
    }

    fn take_message(&self, message: &MessageEvent) {
        self.failures.set(0);
        let cursor = message.last_event_id();
        if !cursor.is_empty() {
            self.cursor.replace(cursor);
        }
        (self.receive)(Signal::Message(message.data().as_string().unwrap_or_default()));
    }

    fn reconnect_later(self: &Rc<Self>) {
        self.connection.take();
        let inner = Rc::downgrade(self);
        let delay = backoff_ms(self.failures.replace(self.failures.get().saturating_add(1)));
        let retry = Timeout::new(delay, move || drop(inner.upgrade().inspect(Self::connect)));
        self.retry.replace(Some(retry));
        (self.receive)(Signal::Interrupted);
    }
}
