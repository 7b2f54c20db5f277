//! The channels, buffers and maps that `Tussock.toml` names, which the builder lists in `TUSSOCK_PORTS`.
//!
//! Each line has the owner's crate, the module, the name and the type of its values, and then the port's index and
//! its words, all between tabs.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Error, Result};

pub struct Port {
    owner: String,
    module: String,
    name: syn::Ident,
    item: syn::Type,
    index: usize,
    words: [u32; 5],
}

pub fn all() -> Result<Vec<Port>> {
    let list = std::env::var("TUSSOCK_PORTS").unwrap_or_default();
    let bad = |line| Error::new(Span::call_site(), format!("TUSSOCK_PORTS has the line {line:?}"));
    list.lines().map(|line| parse(line).ok_or_else(|| bad(line))).collect()
}

fn parse(line: &str) -> Option<Port> {
    let [owner, module, name, item, index, words @ ..] = &line.split('\t').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let words: Vec<u32> = words.iter().map(|word| word.parse().ok()).collect::<Option<_>>()?;
    Some(Port {
        owner: (*owner).to_owned(),
        module: (*module).to_owned(),
        name: syn::parse_str(name).ok()?,
        item: syn::parse_str(item).ok()?,
        index: index.parse().ok()?,
        words: words.try_into().ok()?,
    })
}

/// The modules `channels`, `buffers` and `maps` of one crate, where it has any.
pub fn modules(ports: &[Port], owner: &str) -> TokenStream {
    let module = |module: &str, kinds: [(u32, &str); 2]| {
        let statics = ports.iter().filter(|port| port.owner == owner && port.module == module).filter_map(|port| {
            let Port { name, item, index, words: [id_low, _, access, _, capacity], .. } = port;
            if let Some((_, kind)) = [(5, "Sender"), (6, "Receiver")].iter().find(|(code, _)| code == access) {
                // A channel of another type or size is another channel, in which a position means nothing.
                let (kind, label) = (format_ident!("{kind}"), format!("channels::{name} {:08x}", id_low ^ capacity << 3 ^ access));
                return Some(quote! {
                    pub static #name: ::tussock::persist::#kind<#item> = unsafe { ::tussock::persist::#kind::new(#index, #label) };
                });
            }
            let kind = format_ident!("{}", kinds.iter().find(|(code, _)| code == access)?.1);
            let writes = *access == 4;
                let item = match module {
                    "channels" => quote!(<#item>),
                    "maps" => quote!(<#item, #writes>),
                    _ => quote!(),
                };
            Some(quote! {
                pub static #name: ::tussock::sync::#kind #item = unsafe { ::tussock::sync::#kind::new(#index) };
            })
        });
        let (statics, module) = (statics.collect::<Vec<_>>(), format_ident!("{module}"));
        (!statics.is_empty()).then(|| quote!(#[allow(dead_code)] mod #module { #(#statics)* }))
    };
    let channels = module("channels", [(1, "Sender"), (2, "Receiver")]);
    let buffers = module("buffers", [(3, "BufferReader"), (4, "BufferWriter")]);
    let maps = module("maps", [(3, "Map"), (4, "Map")]);
    quote! {
        // Has cargo compile this again when the list changes.
        const _: Option<&str> = option_env!("TUSSOCK_PORTS");
        #channels
        #buffers
        #maps
    }
}

/// The table from which the boot connects all linked code.
pub fn table(ports: &[Port]) -> TokenStream {
    let entries = ports.iter().map(|Port { words: [id_low, id_high, access, bytes, capacity], .. }| {
        quote! {(
            ::tussock::__private::Port {
                id_low: #id_low, id_high: #id_high, access: #access, bytes: #bytes, capacity: #capacity,
            },
            ::core::sync::atomic::AtomicPtr::new(::core::ptr::null_mut()),
        )}
    });
    let count = ports.len();
    quote! {
        #[unsafe(no_mangle)]
        static __TUSSOCK_PORTS: &[(::tussock::__private::Port, ::core::sync::atomic::AtomicPtr<()>)] = {
            static ALL: [(::tussock::__private::Port, ::core::sync::atomic::AtomicPtr<()>); #count] = [#(#entries),*];
            &ALL
        };
    }
}
