//! The `main` and `handler` attributes, and the derive of `Persist`. The `tussock` crate documents them.

mod entry;
mod handler;
mod peripherals;
mod persist;
mod ports;

use proc_macro::TokenStream;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Error, ItemFn, Result};

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn main(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(item, |function| entry::expand(arguments.into(), function))
}

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn handler(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(item, |function| {
        check_signature(function)?;
        handler::expand(arguments.into(), function)
    })
}

#[allow(missing_docs)]
#[proc_macro_derive(Persist)]
pub fn derive_persist(item: TokenStream) -> TokenStream {
    persist::derive(syn::parse_macro_input!(item)).unwrap_or_else(Error::into_compile_error).into()
}

/// The function stays as it is, even after an error, so that one mistake gives one message.
fn expand(
    item: TokenStream,
    more: impl FnOnce(&ItemFn) -> Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let function = syn::parse_macro_input!(item as ItemFn);
    let mut output = function.to_token_stream();
    output.extend(more(&function).unwrap_or_else(Error::into_compile_error));
    output.into()
}

fn check_signature(function: &ItemFn) -> Result<()> {
    let signature = &function.sig;
    let is_plain = signature.inputs.is_empty() && signature.generics.params.is_empty();
    if is_plain && signature.asyncness.is_none() && signature.unsafety.is_none() {
        return Ok(());
    }
    Err(Error::new(
        signature.span(),
        "this must be a plain function without arguments, as in `fn name()`",
    ))
}

/// Whether the crate that is being compiled is a file in `tasks/`, and so not the firmware's binary.
fn task_crate() -> Option<String> {
    let name = std::env::var("CARGO_CRATE_NAME").ok()?;
    let is_firmware = std::env::var_os("CARGO_BIN_NAME").is_some() && !is_loaded();
    (!is_firmware && name.starts_with("task_")).then_some(name)
}

/// Whether this build is of loaded tasks, each of which is a binary of its own.
fn is_loaded() -> bool {
    std::env::var_os("TUSSOCK_LOADED").is_some()
}

/// The `priority = …` and `stack = …` that both attributes take.
#[derive(Default)]
struct Options {
    priority: Option<syn::Expr>,
    stack: Option<syn::Expr>,
}

impl Options {
    fn take(&mut self, option: &syn::meta::ParseNestedMeta) -> Result<()> {
        let slot = match &option.path {
            path if path.is_ident("priority") => &mut self.priority,
            path if path.is_ident("stack") => &mut self.stack,
            _ => return Err(option.error("the options are `priority = N` and `stack = BYTES`")),
        };
        *slot = Some(option.value()?.parse()?);
        Ok(())
    }

    fn or(&self, priority: u8, stack: usize) -> [proc_macro2::TokenStream; 2] {
        let or = |given: &Option<syn::Expr>, default: &dyn ToTokens| {
            given.as_ref().map_or_else(|| default.to_token_stream(), ToTokens::to_token_stream)
        };
        [or(&self.priority, &priority), or(&self.stack, &stack)]
    }
}
