//! `#[tussock::main]`.

use std::env;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Error, ItemFn, Result};

use crate::{Options, check_signature, is_loaded, peripherals, ports, task_crate};

const MAIN_PRIORITY: u8 = u8::MAX;
const MAIN_STACK: usize = 2048;

pub fn expand(arguments: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let call = call(function)?;
    let (ports, task_crate) = (ports::all()?, task_crate());
    let modules = ports::modules(&ports, task_crate.as_deref().unwrap_or("main"));
    let (peripherals, start) = peripherals::expand(task_crate.as_deref().unwrap_or("main"))?;
    let call = quote!(#start #call);
    let entry = match task_crate {
        Some(_) if !arguments.is_empty() => {
            Err(Error::new(arguments.span(), "set this task's priority and stack in Tussock.toml"))
        }
        Some(task_crate) if is_loaded() => loaded_task(&task_crate, &call),
        Some(task_crate) => Ok(task(&task_crate, &call)),
        None => {
            let mut options = Options::default();
            syn::meta::parser(|option| options.take(&option)).parse2(arguments)?;
            let firmware = firmware(&options, &call, !function.block.stmts.is_empty())?;
            let table = ports::table(&ports);
            Ok(quote!(#firmware #table))
        }
    }?;
    Ok(quote!(#modules #peripherals #entry))
}

/// The statement that runs the function.
fn call(function: &ItemFn) -> Result<TokenStream> {
    let (signature, name) = (&function.sig, &function.sig.ident);
    if signature.asyncness.is_none() {
        check_signature(function)?;
        return Ok(quote_spanned!(signature.output.span()=> let (): () = #name();));
    } else if signature.inputs.len() > 1 || !signature.generics.params.is_empty() {
        let remedy = "this must be `async fn main()` or `async fn main(spawner: Spawner)`";
        return Err(Error::new(signature.span(), remedy));
    }
    let spawner = signature
        .inputs
        .iter()
        .map(|input| quote_spanned!(input.span()=> ::tussock::executor::spawner()));
    let body = quote_spanned!(signature.output.span()=> let (): () = #name(#(#spawner)*).await;);
    Ok(quote!(::tussock::executor::run(async { #body });))
}

/// The entry of a file in `tasks/` that is loaded.
fn loaded_task(task_crate: &str, call: &TokenStream) -> Result<TokenStream> {
    let notes = listed()?.into_iter().filter(|task| task.task_crate == task_crate).map(
        |Listed { name, stack, .. }| quote!(::tussock::__private::note_stack(#name, #stack, __tussock_task_main);),
    );
    Ok(quote! {
        const _: Option<&str> = option_env!("TUSSOCK_TASKS");

        #[unsafe(no_mangle)]
        #[allow(unreachable_code, clippy::diverging_sub_expression)]
        extern "C-unwind" fn __tussock_task_main(_: *const ()) {
            #call
        }

        // Nothing calls this. The linker stage reads it.
        #[unsafe(no_mangle)]
        extern "C" fn __tussock_declared_stacks() {
            #(#notes)*
        }
    })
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
    let files: Vec<TokenStream> = listed()?.iter().map(declare).collect();
    let network =
        env::var_os("TUSSOCK_NETWORK").map(|_| quote!(::tussock::__private::NETWORK_TASK));
    let gateway =
        env::var_os("TUSSOCK_GATEWAY").map(|_| quote!(::tussock::__private::GATEWAY_TASK));
    let files: Vec<TokenStream> = network.into_iter().chain(gateway).chain(files).collect();
    let indices = 0..files.len() + usize::from(has_code);
    Ok(quote! {
        // Has cargo compile this again when the list changes.
        const _: Option<&str> = option_env!("TUSSOCK_TASKS");

        #[allow(unreachable_code, clippy::diverging_sub_expression)]
        extern "C-unwind" fn __tussock_entry(_: *const ()) {
            #call
        }

        #[unsafe(no_mangle)]
        static __TUSSOCK_SHARES_CLOCKS: bool = option_env!("TUSSOCK_HAL").is_some();

        #[unsafe(no_mangle)]
        static __TUSSOCK_GATEWAY: Option<&str> = option_env!("TUSSOCK_GATEWAY");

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
            tasks = const ::tussock::__private::planned_tasks(__TUSSOCK_PLAN),
        );
    })
}

/// A file in `tasks/` that is part of this build.
struct Listed {
    name: String,
    task_crate: syn::Ident,
    priority: u8,
    stack: usize,
}

fn listed() -> Result<Vec<Listed>> {
    let parse = |task: &str| {
        let [name, priority, stack] = task.split(':').collect::<Vec<_>>()[..] else { return None };
        let task_crate = syn::parse_str(&format!("task_{}", name.replace('-', "_"))).ok()?;
        let (priority, stack) = (priority.parse().ok()?, stack.parse().ok()?);
        Some(Listed { name: name.to_owned(), task_crate, priority, stack })
    };
    let bad = |task| {
        Error::new(Span::call_site(), format!("TUSSOCK_TASKS has {task:?} for NAME:PRIORITY:STACK"))
    };
    let list = env::var("TUSSOCK_TASKS").unwrap_or_default();
    list.split_terminator(',').map(|task| parse(task).ok_or_else(|| bad(task))).collect()
}

fn declare(Listed { name, task_crate, priority, stack }: &Listed) -> TokenStream {
    quote! {
        ::tussock::__private::Declared {
            name: #name, priority: #priority, stack: #stack, entry: ::#task_crate::__tussock_entry, is_file: true,
        }
    }
}
