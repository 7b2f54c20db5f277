//! The macros that log and print.

macro_rules! levels {
    ($dollar:tt $($(#[$doc:meta])* $level:ident)*) => {$(
        $(#[$doc])*
        ///
        /// The board sends only the arguments, and the host does the formatting. The syntax is defmt's:
        /// `{}` or `{:x}` for each argument, which implements `defmt::Format`. It never waits, so a
        /// handler may use it.
        #[macro_export]
        macro_rules! $level {
            ($dollar($dollar arguments:tt)*) => {
                if $crate::__private::TRACES {
                    use $crate::__private::defmt;
                    defmt::$level!($dollar($dollar arguments)*);
                }
            };
        }
    )*};
}

levels! { $
    /// Logs the finest detail.
    trace
    /// Logs what helps in debugging.
    debug
    /// Logs what happens.
    info
    /// Logs what may be wrong.
    warn
    /// Logs what is wrong.
    error
}

/// Writes to the serial console, with the syntax of `core::fmt`. It may wait, so it is for tasks.
#[macro_export]
macro_rules! print {
    ($($arguments:tt)*) => {
        $crate::__private::print(::core::format_args!($($arguments)*))
    };
}

/// As [`print!`], and ends the line.
#[macro_export]
macro_rules! println {
    () => {
        $crate::print!("\n")
    };
    ($($arguments:tt)*) => {
        $crate::print!("{}\n", ::core::format_args!($($arguments)*))
    };
}
