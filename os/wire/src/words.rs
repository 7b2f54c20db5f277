//! Every format is made of little-endian words, with a tail of bytes.

/// Splits `N` little-endian words off the front of `bytes`.
pub fn split_words<const N: usize>(bytes: &[u8]) -> Option<([u32; N], &[u8])> {
    let (front, tail) = bytes.split_at_checked(4 * N)?;
    let (words, _) = front.as_chunks::<4>();
    Some((core::array::from_fn(|index| u32::from_le_bytes(words[index])), tail))
}

/// Writes words at the start of `bytes`, as far as they fit, and gives the rest.
pub fn put_words<'a>(bytes: &'a mut [u8], words: &[u32]) -> &'a mut [u8] {
    let (front, rest) = bytes.split_at_mut((4 * words.len()).min(bytes.len()));
    for (place, word) in front.as_chunks_mut::<4>().0.iter_mut().zip(words) {
        *place = word.to_le_bytes();
    }
    rest
}

macro_rules! codes {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $code:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum $name { $($(#[$variant_doc])* $variant = $code,)* }

        impl $name {
            /// The value with that code, if this version knows one.
            pub const fn from_code(code: u32) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use codes;

macro_rules! payloads {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[repr(C)]
        pub struct $name { $($(#[$field_doc])* pub $field: u32,)* }

        impl $name {
            /// The number of fixed words.
            pub const WORDS: usize = [$(stringify!($field)),*].len();

            /// The fixed words as they are sent.
            #[inline(always)]
            pub const fn to_words(self) -> [u32; Self::WORDS] {
                [$(self.$field),*]
            }

            /// Splits a payload into the fixed words and the tail, if it is long enough.
            pub fn parse(payload: &[u8]) -> Option<(Self, &[u8])> {
                let ([$($field),*], tail) = $crate::words::split_words(payload)?;
                Some((Self { $($field),* }, tail))
            }
        }
    )*};
}
pub(crate) use payloads;
