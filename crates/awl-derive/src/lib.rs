//! The derive macro for typed configuration. `awl_syntax::config` describes its attributes.

mod attributes;
mod enums;
mod structs;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Fields};

use crate::attributes::Attributes;

#[proc_macro_derive(Config, attributes(config))]
pub fn derive_config(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(syn::parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The bodies of the trait's methods, and any further items.
struct Methods {
    accepts: TokenStream,
    expected: TokenStream,
    read: TokenStream,
    write: TokenStream,
    schema: TokenStream,
    items: TokenStream,
}

fn expand(mut input: DeriveInput) -> syn::Result<TokenStream> {
    for parameter in input.generics.type_params_mut() {
        parameter
            .bounds
            .extend::<[syn::TypeParamBound; 2]>([syn::parse_quote!(__c::Config), syn::parse_quote!(Default)]);
    }
    let attributes = Attributes::parse(&input.attrs)?;
    let Methods { accepts, expected, read, write, schema, items } = match &input.data {
        _ if attributes.has("from_str") => text(),
        Data::Struct(data) => match &data.fields {
            Fields::Unnamed(fields) if fields.unnamed.len() == 1 => transparent(&fields.unnamed[0].ty),
            fields => structs::methods(&input, &attributes, fields)?,
        },
        Data::Enum(data) => enums::methods(&input, &attributes, data)?,
        Data::Union(_) => return Err(syn::Error::new_spanned(&input.ident, "a union cannot be configuration")),
    };
    let check = attributes.check.map(|check| quote!(.inspect(|value| #check(value, node, reader))));
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    Ok(quote! {
        const _: () = {
            use ::awl_syntax::config::{self as __c, derived as __d};
            use ::awl_syntax::Node as __Node;

            #[automatically_derived]
            impl #generics __c::Config for #name #arguments #bounds {
                fn accepts(node: &__Node) -> bool { #accepts }
                fn expected() -> String { #expected }
                fn read(node: &__Node, reader: &mut __c::Reader<'_>) -> Option<Self> {
                    let value: Option<Self> = #read;
                    value #check
                }
                fn write(&self) -> __Node { #write }
                fn schema() -> __c::Json { #schema }
            }

            #items
        };
    })
}

fn text() -> Methods {
    Methods {
        accepts: quote!(node.text().is_some()),
        read: quote!(__d::parse_text(node, reader)),
        write: quote!(self.to_string().into()),
        ..transparent(&syn::parse_quote!(String))
    }
}

fn transparent(inner: &syn::Type) -> Methods {
    let inner = quote!(<#inner as __c::Config>);
    Methods {
        accepts: quote!(#inner::accepts(node)),
        expected: quote!(#inner::expected()),
        read: quote!(#inner::read(node, reader).map(Self)),
        write: quote!(#inner::write(&self.0)),
        schema: quote!(#inner::schema()),
        items: TokenStream::new(),
    }
}
