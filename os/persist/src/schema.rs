//! Which types may be stored, and how a change in one is noticed.

use core::cmp::Ordering;
use core::marker::PhantomData;
use core::mem::offset_of;
use core::num::{NonZero, Saturating, Wrapping};
use core::time::Duration;

use tussock_store::{hash, mix};

use crate::port::{Full, TimedOut};

/// A type that means the same after a power failure: it holds no reference, pointer or volatile allocation.
///
/// Numbers, `bool`, `char`, `Duration`, persistent boxes, and arrays, tuples, `Option`s and `Result`s of those
/// have it. Derive it for a struct with `#[repr(C)]`, or an enum with a `repr` such as `#[repr(u8)]`.
///
/// # Safety
/// Only the derive implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot outlast a power failure, so it cannot be stored or leave a transaction",
    label = "this must be `Persist`",
    note = "use plain data in place of references and volatile allocations, and `#[derive(Persist)]` for your own types"
)]
pub unsafe trait Persist: Sized + 'static {
    /// A hash of its layout and its fields' names, without what its boxes hold, which may be itself.
    #[doc(hidden)]
    const SHAPE: u32;
    /// The same, with the shapes of what its boxes hold.
    #[doc(hidden)]
    const SCHEMA: u32 = Self::SHAPE;
    /// Whether a mixture of two values' words is a value.
    #[doc(hidden)]
    const MAY_TEAR: bool = false;
}

macro_rules! leaves {
    ($may_tear:literal: $($kind:ty),*) => {$(
        // SAFETY: it is plain data.
        unsafe impl Persist for $kind {
            const SHAPE: u32 = mix(&[hash(stringify!($kind).as_bytes()), size_of::<Self>() as u32]);
            const MAY_TEAR: bool = $may_tear;
        }
    )*};
}

leaves!(true: u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64, bool, (), TimedOut);
leaves!(false: char, Duration, Ordering);

/// The words that follow its parts are those of its layout.
macro_rules! compounds {
    ($($name:literal [$($part:ident),*] $kind:ty, $may_tear:literal $(, $word:expr)*;)*) => {$(
        // SAFETY: it holds only its parts.
        unsafe impl<$($part: Persist),*> Persist for $kind {
            const SHAPE: u32 =
                mix(&[hash($name), size_of::<Self>() as u32, $($part::SHAPE,)* $($word as u32),*]);
            const SCHEMA: u32 = mix(&[Self::SHAPE, $($part::SCHEMA),*]);
            const MAY_TEAR: bool = $may_tear $(&& $part::MAY_TEAR)*;
        }
    )*};
}

compounds! {
    b"Option" [A] Option<A>, false;
    b"Result" [A, B] Result<A, B>, false;
    b"Full" [A] Full<A>, true;
    b"Wrapping" [A] Wrapping<A>, true;
    b"Saturating" [A] Saturating<A>, true;
    b"tuple" [A] (A,), true;
    b"tuple" [A, B] (A, B), true, offset_of!(Self, 0), offset_of!(Self, 1);
    b"tuple" [A, B, C] (A, B, C), true, offset_of!(Self, 0), offset_of!(Self, 1), offset_of!(Self, 2);
    b"tuple" [A, B, C, D] (A, B, C, D), true,
        offset_of!(Self, 0), offset_of!(Self, 1), offset_of!(Self, 2), offset_of!(Self, 3);
}

// SAFETY: it holds only its items.
unsafe impl<T: Persist, const N: usize> Persist for [T; N] {
    const SHAPE: u32 = mix(&[hash(b"array"), N as u32, T::SHAPE]);
    const SCHEMA: u32 = mix(&[Self::SHAPE, T::SCHEMA]);
    const MAY_TEAR: bool = T::MAY_TEAR;
}

// SAFETY: it holds nothing.
unsafe impl<T: 'static> Persist for PhantomData<T> {
    const SHAPE: u32 = hash(b"PhantomData");
    const MAY_TEAR: bool = true;
}

macro_rules! never_zero {
    ($($number:ty),*) => {$(
        // SAFETY: it is a number.
        unsafe impl Persist for NonZero<$number> {
            const SHAPE: u32 = mix(&[hash(b"NonZero"), <$number>::SHAPE]);
        }
    )*};
}

never_zero!(u8, u16, u32, u64, usize);

/// Refuses a type that the store cannot lend. For a static, that is an error on its own line.
pub const fn check<T: Persist>() {
    assert!(align_of::<T>() <= 8, "a persistent value cannot be aligned to more than 8 bytes");
    assert!(
        !core::mem::needs_drop::<T>(),
        "a persistent value is never dropped, so it cannot have a `Drop`"
    );
}
