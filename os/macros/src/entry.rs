//! `#[tussock::main]`.

use std::env;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Error, ItemFn, Result};

use crate::{Options, task_crate};

const MAIN_PRIORITY: u8 = u8::MAX;
const MAIN_STACK: usize = 2048;

pub fn expand(arguments: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let name = &function.sig.ident;
    let call = quote_spanned!(function.sig.output.span()=> let (): () = #name(););
    match task_crate() {
        Some(_) if !arguments.is_empty() => {
            Err(Error::new(arguments.span(), "set this task's priority and stack in Tussock.toml"))
        }
        Some(task_crate) => Ok(task(&task_crate, &call)),
        None => {
            let mut options = Options::default();
            syn::meta::parser(|option| options.take(&option)).parse2(arguments)?;
            firmware(&options, &call, !function.block.stmts.is_empty())
        }
    }
}

/// The entry of a file in `tasks/`. The linker stage defines the symbols around its statics.
fn task(task_crate: &str, call: &TokenStream) -> TokenStream {
    let [a, b, c, d] = ["data_start", "data_end", "bss_start", "bss_end"]
        .map(|edge| format_ident!("__tussock_{edge}_{task_crate}"));
    quote! {
        #[doc(hidden)]
        #[allow(unreachable_code, clippy::diverging_sub_expression)]
        pub extern "C-unwind" fn __tussock_entry(_: *const ()) {
            unsafe extern "C" {
                static mut #a: u8;
                static mut #b: u8;
                static mut #c: u8;
                static mut #d: u8;
            }
            unsafe { ::tussock::__private::reset_statics(&raw mut #a..&raw mut #b, &raw mut #c..&raw mut #d) };
            #call
        }
    }
}

/// The table of tasks that start at boot, and the room that the link script keeps for them.
fn firmware(options: &Options, call: &TokenStream, has_code: bool) -> Result<TokenStream> {
    let [priority, stack] = options.or(MAIN_PRIORITY, MAIN_STACK);
    // An empty `main` is not worth a stack.
    let main = has_code.then(|| {
        quote! {
            ::tussock::__private::Declared {
                name: "main", priority: #priority, stack: #stack, entry: __tussock_entry, is_file: false,
            },
        }
    });
    let list = env::var("TUSSOCK_TASKS").unwrap_or_default();
    let files = list.split(',').filter(|task| !task.is_empty()).map(|task| {
        declare(task).ok_or_else(|| {
            Error::new(
                Span::call_site(),
                format!("TUSSOCK_TASKS has {task:?} for NAME:PRIORITY:STACK"),
            )
        })
    });
    let files = files.collect::<Result<Vec<_>>>()?;
    let indices = 0..files.len() + usize::from(has_code);
    Ok(quote! {
        // Has cargo compile this again when the list changes.
        const _: Option<&str> = option_env!("TUSSOCK_TASKS");

        #[allow(unreachable_code, clippy::diverging_sub_expression)]
        extern "C-unwind" fn __tussock_entry(_: *const ()) {
            #call
        }

        #[unsafe(no_mangle)]
        static __TUSSOCK_TASKS: &[::tussock::__private::Declared] = __TUSSOCK_PLAN;

        const __TUSSOCK_PLAN: &[::tussock::__private::Declared] = &[#main #(#files),*];
        const _: extern "C-unwind" fn(*const ()) = __tussock_entry;

        // Nothing calls this. The linker stage reads it.
        #[unsafe(no_mangle)]
        extern "C" fn __tussock_declared_stacks() {
            #({
                let task = &__TUSSOCK_PLAN[#indices];
                ::tussock::__private::note_stack(task.name, task.stack, task.entry);
            })*
        }

        ::core::arch::global_asm!(
            ".global __tussock_planned_bytes, __tussock_planned_tasks",
            ".set __tussock_planned_bytes, {bytes}",
            ".set __tussock_planned_tasks, {tasks}",
            bytes = const ::tussock::__private::planned_bytes(__TUSSOCK_PLAN),
            tasks = const __TUSSOCK_PLAN.len(),
        );
    })
}

fn declare(task: &str) -> Option<TokenStream> {
    let [name, priority, stack] = task.split(':').collect::<Vec<_>>()[..] else { return None };
    let (priority, stack): (u8, usize) = (priority.parse().ok()?, stack.parse().ok()?);
    let task_crate: syn::Ident =
        syn::parse_str(&format!("task_{}", name.replace('-', "_"))).ok()?;
    Some(quote! {
        ::tussock::__private::Declared {
            name: #name, priority: #priority, stack: #stack, entry: ::#task_crate::__tussock_entry, is_file: true,
        }
    })
}
