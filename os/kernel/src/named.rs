//! The channels and buffers that `Tussock.toml` names. They belong to the kernel, and so outlast the
//! restart or replacement of the tasks at their ends.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::time::Duration;

use tussock_arch::{Isolation, Processor};
use tussock_sched::NEVER;
#[doc(hidden)]
pub use tussock_wire::package::Port;

use crate::reactor::until;
use crate::registry;
use crate::sync::{Full, TimedOut};
use crate::time::deadline_after;

/// A task's end of a channel whose `from` names it.
pub struct Sender<T>(usize, PhantomData<fn(T)>);

/// A task's end of a channel whose `to` names it. Each value goes to one receiver.
pub struct Receiver<T>(usize, PhantomData<fn() -> T>);

impl<T: Copy> Sender<T> {
    /// # Safety
    /// The caller's port with that index sends values of this type, which has no padding.
    #[doc(hidden)]
    pub const unsafe fn new(port: usize) -> Self {
        Sender(port, PhantomData)
    }

    /// Blocks until there is room, and sends the value.
    #[inline(always)]
    pub fn send(&self, mut value: T) {
        // SAFETY: see `new`.
        unsafe { registry::transfer(self.0, (&raw mut value).cast(), true, NEVER) };
    }

    /// As [`Self::send`], for at most that long.
    #[inline]
    pub fn send_timeout(&self, mut value: T, timeout: Duration) -> Result<(), Full<T>> {
        // SAFETY: see `new`.
        let is_sent = unsafe {
            registry::transfer(self.0, (&raw mut value).cast(), true, deadline_after(timeout))
        };
        is_sent.then_some(()).ok_or(Full(value))
    }

    /// Waits until there is room, and sends the value. A future that is dropped has sent nothing.
    pub async fn send_async(&self, value: T) {
        // SAFETY: see `new`.
        until(unsafe { registry::source(self.0) }, || self.try_send(value).ok()).await;
    }

    /// Sends the value if there is room. A handler may call this.
    #[inline]
    pub fn try_send(&self, mut value: T) -> Result<(), Full<T>> {
        // SAFETY: see `new`.
        let is_sent = unsafe { registry::try_transfer(self.0, (&raw mut value).cast(), true) };
        is_sent.then_some(()).ok_or(Full(value))
    }
}

impl<T: Copy> Receiver<T> {
    /// # Safety
    /// The caller's port with that index receives values of this type, for which any bytes are valid.
    #[doc(hidden)]
    pub const unsafe fn new(port: usize) -> Self {
        Receiver(port, PhantomData)
    }

    /// Blocks until there is a value, and takes the oldest.
    #[inline(always)]
    pub fn recv(&self) -> T {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: see `new`. A wait without a deadline fills it.
        unsafe {
            registry::transfer(self.0, value.as_mut_ptr().cast(), false, NEVER);
            value.assume_init()
        }
    }

    /// As [`Self::recv`], for at most that long.
    #[inline]
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, TimedOut> {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: see `new`.
        unsafe {
            let is_filled = registry::transfer(
                self.0,
                value.as_mut_ptr().cast(),
                false,
                deadline_after(timeout),
            );
            is_filled.then(|| value.assume_init()).ok_or(TimedOut)
        }
    }

    /// Waits until there is a value, and takes the oldest. A future that is dropped has taken none.
    pub async fn recv_async(&self) -> T {
        // SAFETY: see `new`.
        until(unsafe { registry::source(self.0) }, || self.try_recv()).await
    }

    /// Takes the oldest value, if there is one. A handler may call this.
    #[inline]
    pub fn try_recv(&self) -> Option<T> {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: see `new`.
        unsafe {
            registry::try_transfer(self.0, value.as_mut_ptr().cast(), false)
                .then(|| value.assume_init())
        }
    }
}

/// A buffer whose `read` names the task. It starts as zeros. A writer may change it at any moment, so
/// tasks say on a channel when it is ready.
pub struct BufferReader(usize);

/// A buffer whose `write` names the task.
pub struct BufferWriter(BufferReader);

impl BufferReader {
    /// # Safety
    /// The caller's port with that index is a buffer.
    #[doc(hidden)]
    pub const unsafe fn new(port: usize) -> Self {
        BufferReader(port)
    }

    fn bytes(&self) -> &[AtomicU8] {
        // SAFETY: see `new`.
        unsafe { registry::buffer(self.0) }
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.bytes().len()
    }

    /// Fills `into` from that offset.
    ///
    /// # Panics
    /// If that goes past its end.
    #[track_caller]
    pub fn read(&self, offset: usize, into: &mut [u8]) {
        let bytes = &self.bytes()[offset..][..into.len()];
        into.iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte.load(Acquire));
    }
}

impl BufferWriter {
    /// # Safety
    /// The caller's port with that index is a buffer that it may write.
    #[doc(hidden)]
    pub const unsafe fn new(port: usize) -> Self {
        BufferWriter(BufferReader(port))
    }

    /// Copies `bytes` to that offset.
    ///
    /// # Panics
    /// If that goes past its end.
    #[track_caller]
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        let places = &self.0.bytes()[offset..][..bytes.len()];
        Processor::unconfined(|| {
            places.iter().zip(bytes).for_each(|(place, &byte)| place.store(byte, Release))
        });
    }
}

impl core::ops::Deref for BufferWriter {
    type Target = BufferReader;

    fn deref(&self) -> &BufferReader {
        &self.0
    }
}
