//! The peripherals that `Tussock.toml` names, which the builder lists in `TUSSOCK_PERIPHERALS`.
//!
//! Each line has the owner's crate, the name, the type, the arguments of its `new` and the selects of its bus, all between tabs.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Ident, Result};

/// One crate's module `peripherals`, and the statements with which its task starts.
pub fn expand(owner: &str) -> Result<(TokenStream, TokenStream)> {
    let list = std::env::var("TUSSOCK_PERIPHERALS").unwrap_or_default();
    let (mut statics, mut start) = (TokenStream::new(), TokenStream::new());
    for line in list.lines().filter_map(|line| line.strip_prefix(owner)?.strip_prefix('\t')) {
        let bad = || Error::new(Span::call_site(), format!("TUSSOCK_PERIPHERALS has {line:?}"));
        let (name, kind, arguments, selects) = parse(line).ok_or_else(bad)?;
        statics.extend(quote!(pub static #name: ::tussock::hal::#kind = ::tussock::hal::#kind::new(#arguments);));
        if kind == "Spi" {
            start.extend(quote!(peripherals::#name.prepare(#selects);));
        } else if kind == "Uart" || kind == "Pwm" {
            start.extend(quote!(peripherals::#name.prepare();));
        }
    }
    let module =
        (!statics.is_empty()).then(|| quote!(#[allow(dead_code)] mod peripherals { #statics }));
    // That has cargo compile this again when the list changes.
    Ok((quote!(const _: Option<&str> = option_env!("TUSSOCK_PERIPHERALS"); #module), start))
}

fn parse(line: &str) -> Option<(Ident, Ident, TokenStream, u32)> {
    let [name, kind, arguments, selects] = line.split('\t').collect::<Vec<_>>()[..] else {
        return None;
    };
    Some((
        syn::parse_str(name).ok()?,
        syn::parse_str(kind).ok()?,
        arguments.parse().ok()?,
        selects.parse().ok()?,
    ))
}
