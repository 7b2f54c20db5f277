//! `#[derive(Persist)]`, which hashes all that decides what a stored value means: its layout, and the names and
//! types of its fields and variants. The type's own name is left out, so an old version can have another.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, Ident, Result, parse_quote};

const INTEGERS: [&str; 8] = ["u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64"];

pub fn derive(mut item: DeriveInput) -> Result<TokenStream> {
    let reprs = reprs(&item)?;
    let has = |name: &str| reprs.iter().any(|repr| repr == name);
    let refuse = |message| Err(Error::new(item.ident.span(), message));
    let (mut words, mut types) = (Vec::new(), Vec::new());
    let mut describe = |label: String, more: Option<TokenStream>, fields: &Fields| {
        words.push(quote!(::tussock::__private::hash(#label.as_bytes())));
        words.extend(more);
        for field in fields {
            let (name, kind) = (
                field.ident.as_ref().map(|it| it.unraw().to_string()).unwrap_or_default(),
                &field.ty,
            );
            let kind = quote_spanned!(kind.span()=> <#kind as ::tussock::persist::Persist>);
            words.extend([
                quote!(::tussock::__private::hash(#name.as_bytes())),
                quote!(#kind::SHAPE),
            ]);
            types.push(kind);
        }
    };
    match &item.data {
        _ if has("packed") => return refuse("a persistent type cannot be packed"),
        Data::Struct(data) if has("C") || has("transparent") => {
            describe("struct".to_owned(), None, &data.fields)
        }
        Data::Struct(_) => {
            return refuse("add `#[repr(C)]`, so that every build lays this out alike");
        }
        Data::Enum(data) => {
            let Some(integer) = reprs.iter().find(|repr| INTEGERS.iter().any(|name| *repr == name))
            else {
                return refuse("add `#[repr(u8)]`, so that every build lays this out alike");
            };
            for variant in &data.variants {
                let number = variant.discriminant.as_ref().map(|(_, number)| {
                    quote!({ let number: #integer = #number; (number as u64 ^ number as u64 >> 32) as u32 })
                });
                describe(
                    format!("{integer} {} {}", has("C"), variant.ident.unraw()),
                    number,
                    &variant.fields,
                );
            }
        }
        Data::Union(_) => return refuse("a union cannot be persistent: use an enum"),
    }
    let is_struct = matches!(item.data, Data::Struct(_));
    item.generics
        .type_params_mut()
        .for_each(|it| it.bounds.push(parse_quote!(::tussock::persist::Persist)));
    let (name, (parameters, arguments, bounds)) = (&item.ident, item.generics.split_for_impl());
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #parameters ::tussock::persist::Persist for #name #arguments #bounds {
            const SHAPE: u32 = ::tussock::__private::mix(&[
                ::core::mem::size_of::<Self>() as u32, ::core::mem::align_of::<Self>() as u32, #(#words),*
            ]);
            const SCHEMA: u32 = ::tussock::__private::mix(&[Self::SHAPE, #(#types::SCHEMA),*]);
            const MAY_TEAR: bool = #is_struct #(&& #types::MAY_TEAR)*;
        }
    })
}

/// The words inside its `#[repr(…)]`s.
fn reprs(item: &DeriveInput) -> Result<Vec<Ident>> {
    let mut reprs = Vec::new();
    for attribute in item.attrs.iter().filter(|attribute| attribute.path().is_ident("repr")) {
        attribute.parse_nested_meta(|repr| {
            reprs.extend(repr.path.get_ident().cloned());
            if repr.input.peek(syn::token::Paren) {
                repr.input.parse::<proc_macro2::Group>()?;
            }
            Ok(())
        })?;
    }
    Ok(reprs)
}
