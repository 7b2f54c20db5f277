//! `#[tussock::handler]`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Error, Ident, ItemFn, Result};

use crate::{Options, task_crate};

const DEFAULT_PRIORITY: u8 = 1;
const DEFAULT_STACK: usize = 512;

pub fn expand(arguments: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    if task_crate().is_some() {
        return Err(Error::new(
            Span::call_site(),
            "a file in tasks/ has one thread. Move this handler to src/main.rs.",
        ));
    }
    let (mut source, mut options): (Option<Ident>, _) = (None, Options::default());
    let parser = syn::meta::parser(|option| match option.path.get_ident() {
        Some(name) if source.is_none() && !option.input.peek(syn::Token![=]) => {
            source = Some(name.clone());
            Ok(())
        }
        _ => options.take(&option),
    });
    parser.parse2(arguments)?;
    let source = source.ok_or_else(|| {
        Error::new(Span::call_site(), "name the interrupt, as in `#[handler(TIMER)]`")
    })?;

    let [priority, stack] = options.or(DEFAULT_PRIORITY, DEFAULT_STACK);
    let name = &function.sig.ident;
    let call = quote_spanned!(function.sig.output.span()=> let (): () = #name(););
    let (label, vector) = (name.to_string(), format!("__tussock_interrupt_{source}"));
    // The link script sizes the handlers' stack from these symbols.
    let stack_symbol = format!(
        ".global __tussock_stack_{{level}}_{source}\n.set __tussock_stack_{{level}}_{source}, {{bytes}}"
    );
    Ok(quote! {
        const _: () = {
            use ::tussock::__private::{Handler as __Handler, acknowledge as __acknowledge};

            const __LINE: u8 = ::tussock::__private::lines::#source;
            static __HANDLER: __Handler = __Handler::new(&raw const __HANDLER, #label, __LINE, #priority, #stack);

            #[used]
            #[unsafe(link_section = ".tussock.handlers")]
            static __ENTRY: &__Handler = &__HANDLER;

            #[unsafe(link_section = ".tussock.handler")]
            #[allow(unreachable_code, clippy::diverging_sub_expression)]
            extern "C-unwind" fn __tussock_handler(_: *const ()) {
                #call
            }

            #[unsafe(export_name = #vector)]
            #[unsafe(link_section = ".tussock.slack")]
            extern "C" fn __tussock_vector() {
                ::tussock::__private::note_stack(#label, #stack, __tussock_handler);
                unsafe { __HANDLER.run(|| __acknowledge(__LINE), __tussock_handler) }
            }
        };

        ::core::arch::global_asm!(
            #stack_symbol,
            level = const { let level: u8 = #priority; level },
            bytes = const ::tussock::__private::Handler::footprint(#stack),
        );
    })
}
