//! State that components can watch, so that a change redraws only those that show it.

use std::cell::{Cell, Ref, RefCell};
use std::ops::Deref;
use std::rc::{Rc, Weak};

use gloo_timers::future::TimeoutFuture;
use yew::prelude::*;

/// The shortest time between two redraws for paced changes.
const PACE_MS: u32 = 80;

/// A shared value that is equal only to itself, as components' properties need.
pub struct Handle<T>(Rc<T>);

impl<T> Handle<T> {
    pub fn new(value: T) -> Self {
        Handle(Rc::new(value))
    }

    pub fn downgrade(&self) -> Weak<T> {
        Rc::downgrade(&self.0)
    }

    pub fn upgrade(weak: &Weak<T>) -> Option<Self> {
        weak.upgrade().map(Handle)
    }
}

impl<T: 'static> Handle<T> {
    /// A callback that acts on the value and ignores its own argument.
    pub fn action<E>(&self, act: impl Fn(&Handle<T>) + 'static) -> Callback<E> {
        let handle = self.clone();
        Callback::from(move |_| act(&handle))
    }

    pub fn callback<E>(&self, act: impl Fn(&Handle<T>, E) + 'static) -> Callback<E> {
        let handle = self.clone();
        Callback::from(move |event| act(&handle, event))
    }

    /// Runs `work` in the background, which keeps the value alive until it is done.
    pub fn spawn(&self, work: impl AsyncFnOnce(Handle<T>) + 'static) {
        let handle = self.clone();
        wasm_bindgen_futures::spawn_local(async move { work(handle).await });
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Handle(self.0.clone())
    }
}

impl<T> yew::html::ImplicitClone for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

#[derive(Default)]
pub struct Watchers {
    components: RefCell<Vec<Weak<UseForceUpdateHandle>>>,
    redraw_is_due: Cell<bool>,
}

impl Watchers {
    fn redraw(&self) {
        self.components.borrow_mut().retain(|component| {
            component.upgrade().inspect(|component| component.force_update()).is_some()
        });
    }
}

pub struct Store<T> {
    value: RefCell<T>,
    watchers: Handle<Watchers>,
}

impl<T: Default> Default for Store<T> {
    fn default() -> Self {
        Store::new(T::default())
    }
}

impl<T> Store<T> {
    pub fn new(value: T) -> Self {
        Store { value: RefCell::new(value), watchers: Handle::new(Watchers::default()) }
    }

    /// The borrow must end before any `await`.
    pub fn read(&self) -> Ref<'_, T> {
        self.value.borrow()
    }

    pub fn get(&self) -> T
    where
        T: Clone,
    {
        self.read().clone()
    }

    pub fn set(&self, value: T) {
        self.update(|old| *old = value);
    }

    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = self.update_quietly(change);
        self.watchers.redraw();
        result
    }

    /// For changes that come faster than components should be redrawn.
    pub fn update_paced(&self, change: impl FnOnce(&mut T)) {
        self.update_quietly(change);
        if !self.watchers.redraw_is_due.replace(true) {
            self.watchers.spawn(async |watchers| {
                TimeoutFuture::new(PACE_MS).await;
                watchers.redraw_is_due.set(false);
                watchers.redraw();
            });
        }
    }

    /// For changes that no component shows.
    pub fn update_quietly<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        change(&mut self.value.borrow_mut())
    }

    pub fn watchers(&self) -> Handle<Watchers> {
        self.watchers.clone()
    }
}

/// Redraws the calling component whenever the store changes.
#[hook]
pub fn use_watch(watchers: Handle<Watchers>) {
    let redraw = use_force_update();
    use_memo(watchers, |watchers| {
        let redraw = Rc::new(redraw);
        watchers.components.borrow_mut().push(Rc::downgrade(&redraw));
        redraw
    });
}

/// State of the calling component's own. Unlike Yew's, a callback always sees its latest value.
#[hook]
pub fn use_store<T, F>(initial: F) -> Handle<Store<T>>
where
    T: 'static,
    F: FnOnce() -> T,
{
    let store = use_memo((), |()| Handle::new(Store::new(initial())));
    use_watch(store.watchers());
    (*store).clone()
}
