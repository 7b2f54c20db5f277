//! Declarations of what has no source in `os/`. The build script reads this file, and nothing compiles it.

/// What a file in `handlers/` knows as `tussock`. Such a file is compiled to eBPF and runs in an interrupt.
///
/// ```rust
/// use tussock::Event;
/// use tussock::parts::LED0;
///
/// pub fn handle(event: &Event) {
///     LED0.set(event.is_high());
/// }
/// ```
///
/// It has `core`, and no crates, heap, floating point, recursion or calls through pointers. Its table
/// `handlers.NAME` in `Tussock.toml` says when it runs and what it may use.
pub mod handler {
    /// The pins, buttons and LEDs that the handler's `on`, `reads` and `writes` name, in capitals. Each is an
    /// [`Output`] if it is in `writes`, and otherwise an [`Input`].
    pub mod parts {}

    /// A [`Sender`] for each channel whose `from` names the handler, in capitals.
    pub mod channels {}

    /// A [`Map`] for each map whose `read` or `write` names the handler, in capitals.
    pub mod maps {}

    /// Wakes the task that the handler's `notify` names. Notifications merge until the task takes one.
    pub fn notify() {}
}

pub mod embassy_executor {
    /// Starts Embassy's tasks on one executor. It is `embassy_executor::Spawner`, and this is the most used of its methods.
    #[derive(Clone, Copy)]
    pub struct Spawner;

    impl Spawner {
        /// Starts the task that a function with `#[embassy_executor::task]` has given a token for.
        pub fn spawn<S>(&self, token: SpawnToken<S>) {}
    }
}

pub mod core {
    pub mod time {
        /// A length of time. It is `core::time::Duration`, and these are the most used of its methods.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub struct Duration;

        impl Duration {
            /// No time at all.
            pub const ZERO: Duration = VALUE;
            /// The longest time, which to the kernel is for ever.
            pub const MAX: Duration = VALUE;
            /// That many seconds.
            pub const fn from_secs(secs: u64) -> Duration {}
            /// That many milliseconds.
            pub const fn from_millis(millis: u64) -> Duration {}
            /// That many microseconds.
            pub const fn from_micros(micros: u64) -> Duration {}
            /// That many nanoseconds.
            pub const fn from_nanos(nanos: u64) -> Duration {}
            /// The whole seconds in it.
            pub const fn as_secs(&self) -> u64 {}
            /// The whole milliseconds in it.
            pub const fn as_millis(&self) -> u128 {}
            /// The whole microseconds in it.
            pub const fn as_micros(&self) -> u128 {}
            /// The seconds in it, with their fraction.
            pub const fn as_secs_f32(&self) -> f32 {}
            /// Whether it is no time at all.
            pub const fn is_zero(&self) -> bool {}
            /// The difference, or zero if `rhs` is longer.
            pub const fn saturating_sub(self, rhs: Duration) -> Duration {}
        }
    }
}
