//! An item's signature and documentation, and those of its members.

use std::cell::Cell;
use std::rc::Rc;

use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Fields, ImplItem, Item, ItemImpl, Lit, Token, Visibility};

use crate::modules::{Module, derive_of};

/// The fields of `Item` in `src/index.rs`, with the names of variants for its enums.
pub struct Entry {
    pub path: String,
    pub kind: &'static str,
    pub signature: String,
    pub documentation: String,
    pub only: Option<&'static str>,
    pub targets: Vec<String>,
}

impl Entry {
    pub fn new(path: &str, kind: &'static str, signature: String, documentation: String) -> Self {
        Self { path: path.to_owned(), kind, signature, documentation, only: None, targets: vec![] }
    }
}

/// The item's own entry, and then those of its variants and methods. `implementers` have its `impl` blocks.
pub fn describe(
    item: &Item,
    path: &str,
    implementers: &[(Rc<Module>, Option<&'static str>)],
) -> Vec<Entry> {
    let (attributes, _) = crate::modules::parts(item).expect("it has a name");
    let name = path.rsplit("::").next().unwrap_or(path);
    let (mut members, within) = (Vec::new(), Cell::new(None));
    let mut member = |name: &syn::Ident, kind, signature, attributes: &[Attribute]| {
        if !is_hidden(attributes) {
            let entry =
                Entry::new(&format!("{path}::{name}"), kind, signature, documentation(attributes));
            members.push(Entry { only: only(attributes).or(within.get()), ..entry });
        }
    };
    let (kind, signature) = match item {
        Item::Fn(_) if attributes.iter().any(|it| it.path().is_ident("proc_macro_attribute")) => {
            ("Macro", format!("#[{path}]"))
        }
        Item::Fn(_) if derive_of(item).is_some() => ("Macro", format!("#[derive({name})]")),
        Item::Fn(it) => ("Function", function(&it.sig)),
        Item::Const(syn::ItemConst { ty, .. }) => ("Constant", format!("const {name}: {}", of(ty))),
        Item::Static(syn::ItemStatic { ty, .. }) => {
            ("Constant", format!("static {name}: {}", of(ty)))
        }
        Item::Struct(syn::ItemStruct { ident, generics, fields, .. }) => {
            let is_open = |field: &syn::Field| matches!(field.vis, Visibility::Public(_));
            for field in fields.iter().filter(|field| is_open(field)) {
                let Some(name) = &field.ident else { continue };
                member(name, "Field", format!("{name}: {}", of(&field.ty)), &field.attrs);
            }
            let is_tuple = matches!(fields, Fields::Unnamed(_)) && fields.iter().all(is_open);
            let fields = is_tuple.then_some(fields);
            ("Type", pretty(quote!(struct #ident #generics #fields;)))
        }
        Item::Enum(syn::ItemEnum { ident, generics, variants, .. }) => {
            for syn::Variant { ident, fields, attrs, .. } in variants {
                let end = (!matches!(fields, Fields::Named(_))).then(|| quote!(;));
                let signature = pretty(quote!(struct #ident #fields #end)).replace("struct ", "");
                member(ident, "Variant", signature, attrs);
            }
            ("Type", pretty(quote!(enum #ident #generics {})))
        }
        Item::Trait(syn::ItemTrait { ident, generics, items, .. }) => {
            for item in items {
                let syn::TraitItem::Fn(it) = item else { continue };
                member(&it.sig.ident, "Method", function(&it.sig), &it.attrs);
            }
            ("Trait", pretty(quote!(trait #ident #generics {})))
        }
        Item::Type(syn::ItemType { ident, generics, ty, .. }) => {
            ("Type", pretty(quote!(type #ident #generics = #ty;)))
        }
        _ => ("Module", format!("mod {name}")),
    };
    let mut entry = Entry::new(path, kind, signature, documentation(attributes));
    let mut traits = derived(attributes);
    let blocks = implementers.iter().flat_map(|(module, program)| {
        module.items.iter().filter_map(move |it| Some((implementation(it, name)?, *program)))
    });
    for (block, program) in blocks {
        within.set(only(&block.attrs).or(program));
        traits.extend(block.trait_.iter().filter_map(|it| it.1.segments.last()).map(of));
        for item in &block.items {
            match item {
                ImplItem::Fn(it) if matches!(it.vis, Visibility::Public(_)) => {
                    let kind = if it.sig.receiver().is_some() { "Method" } else { "Function" };
                    member(&it.sig.ident, kind, function(&it.sig), &it.attrs);
                }
                ImplItem::Const(it) if matches!(it.vis, Visibility::Public(_)) => {
                    let signature = format!("const {}: {}", it.ident, of(&it.ty));
                    member(&it.ident, "Constant", signature, &it.attrs);
                }
                ImplItem::Type(it) if it.ident == "Target" => entry.targets.push(of(&it.ty)),
                _ => {}
            }
        }
    }
    traits.dedup();
    if !traits.is_empty() {
        entry.documentation += &format!("\n\nIt implements `{}`.", traits.join("`, `"));
    }
    members.insert(0, entry);
    members
}

fn implementation<'a>(item: &'a Item, name: &str) -> Option<&'a ItemImpl> {
    let Item::Impl(block) = item else { return None };
    let syn::Type::Path(subject) = &*block.self_ty else { return None };
    (subject.path.segments.last()?.ident == name).then_some(block)
}

fn derived(attributes: &[Attribute]) -> Vec<String> {
    let lists = attributes.iter().filter(|it| it.path().is_ident("derive")).map(|it| {
        it.parse_args_with(Punctuated::<syn::Path, Token![,]>::parse_terminated).unwrap_or_default()
    });
    lists.flatten().map(|name| of(&name)).collect()
}

fn function(signature: &syn::Signature) -> String {
    // Whether a function changes its own copy of an argument is nothing to its caller.
    let mut signature = signature.clone();
    for input in &mut signature.inputs {
        match input {
            syn::FnArg::Receiver(it) if it.reference.is_none() => it.mutability = None,
            syn::FnArg::Typed(it) => {
                if let syn::Pat::Ident(name) = &mut *it.pat {
                    name.mutability = None;
                }
            }
            _ => {}
        }
    }
    pretty(quote!(#signature {}))
}

fn of(kind: &impl ToTokens) -> String {
    pretty(quote!(type T = #kind;)).replacen("type T = ", "", 1)
}

/// An item as rustfmt would write it, without its empty body.
fn pretty(tokens: proc_macro2::TokenStream) -> String {
    let text = prettyplease::unparse(&syn::parse_quote!(#tokens));
    text.trim_end().trim_end_matches("{}").trim_end_matches([';', ',', ' ', '\n']).to_owned()
}

pub fn documentation(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|it| it.path().is_ident("doc")).filter_map(|it| {
        let Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) =
            &it.meta.require_name_value().ok()?.value
        else {
            return None;
        };
        let line = line.value();
        Some(line.strip_prefix(' ').unwrap_or(&line).replace("```ignore", "```rust"))
    });
    // Where an item is written is nothing to a reader who imports it from elsewhere.
    Vec::from_iter(lines).join("\n").replace("[`super::", "[`")
}

fn arguments(attributes: &[Attribute], name: &str) -> Vec<String> {
    let lists = attributes.iter().filter_map(|it| it.meta.require_list().ok());
    let named = lists.filter(|list| list.path.is_ident(name));
    named.map(|list| list.tokens.to_string().replace(' ', "")).collect()
}

pub fn is_hidden(attributes: &[Attribute]) -> bool {
    arguments(attributes, "doc").iter().any(|it| it == "hidden")
}

/// The kind of program that has the item, if the other does not.
pub fn only(attributes: &[Attribute]) -> Option<&'static str> {
    arguments(attributes, "cfg").iter().find_map(|condition| match condition.as_str() {
        "feature=\"loaded\"" => Some("Loaded"),
        "not(feature=\"loaded\")" => Some("Linked"),
        _ => None,
    })
}
