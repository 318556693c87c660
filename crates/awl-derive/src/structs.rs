//! A struct is a map with known keys.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DeriveInput, Field, Fields, Ident};

use crate::Methods;
use crate::attributes::Attributes;

/// What one field adds to each method of `Fields`.
#[derive(Default)]
struct Parts {
    keys: TokenStream,
    /// An `Option`, which is `None` only if the struct cannot be built.
    read: TokenStream,
    write: TokenStream,
    describe: TokenStream,
    default: Option<TokenStream>,
}

pub(crate) fn methods(input: &DeriveInput, container: &Attributes, fields: &Fields) -> syn::Result<Methods> {
    let (mut names, mut parts, mut shorthand) = (Vec::new(), Vec::new(), None);
    for field in fields {
        let name = field.ident.as_ref().ok_or_else(|| syn::Error::new_spanned(field, "this field needs a name"))?;
        let attributes = Attributes::parse(&field.attrs)?;
        let spellings = attributes.spellings(name, container);
        if attributes.has("shorthand") {
            let (key, shape) = (&spellings[0], &field.ty);
            shorthand = Some((quote!(Some(#key)), quote!(<#shape as __c::Config>)));
        }
        names.push(name);
        parts.push(field_parts(field, name, &attributes, &spellings));
    }
    let defaults: Option<Vec<_>> = parts.iter().map(|part| part.default.as_ref()).collect();
    let takes_null = defaults.is_some();
    let (key, shape) = shorthand.map_or((quote!(None), Vec::new()), |(key, shape)| (key, vec![shape]));
    let locals: Vec<_> = (0..names.len()).map(|index| format_ident!("field{index}")).collect();
    let column = |pick: fn(&Parts) -> &TokenStream| parts.iter().map(pick).collect::<Vec<_>>();
    let (keys, reads) = (column(|part| &part.keys), column(|part| &part.read));
    let (writes, describes) = (column(|part| &part.write), column(|part| &part.describe));
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    let default = defaults.map(|defaults| {
        quote! {
            #[automatically_derived]
            impl #generics Default for #name #arguments #bounds {
                fn default() -> Self { Self { #(#names: #defaults),* } }
            }
        }
    });
    Ok(Methods {
        accepts: quote!(node.as_map().is_some() || (#takes_null && node.is_null()) #(|| #shape::accepts(node))*),
        expected: quote!(__d::either(&[], &[#(#shape::expected(),)* "a map".into()])),
        read: quote!(__d::read_struct(node, #key, reader)),
        write: quote!(__d::write_struct(self, #key)),
        schema: quote!(__c::any_of([__d::struct_schema::<Self>(), #(#shape::schema()),*])),
        items: quote! {
            #[automatically_derived]
            impl #generics __c::Fields for #name #arguments #bounds {
                fn keys(_keys: &mut Vec<__c::Key>) -> bool {
                    let mut _is_open = false;
                    #(#keys)*
                    _is_open
                }
                fn read_fields(_map: &__Node, _known: &[__c::Key], _reader: &mut __c::Reader<'_>) -> Option<Self> {
                    #(let #locals = #reads;)*
                    Some(Self { #(#names: #locals?),* })
                }
                fn write_fields(&self, _entries: &mut Vec<::awl_syntax::Entry>) { #(#writes)* }
                fn describe_fields(_schema: &mut __c::Json) { #(#describes)* }
            }

            #default
        },
    })
}

fn field_parts(field: &Field, name: &Ident, attributes: &Attributes, spellings: &[String]) -> Parts {
    let shape = &field.ty;
    let default = match &attributes.default {
        Some(syn::Expr::Lit(text @ syn::ExprLit { lit: syn::Lit::Str(_), .. })) => quote!(<#shape>::from(#text)),
        Some(value) => quote!({ let value: #shape = #value; value }),
        None => quote!(<#shape as Default>::default()),
    };
    let mut parts = Parts { default: (!attributes.has("required")).then(|| default.clone()), ..Parts::default() };
    if attributes.has("span") {
        parts.read = quote!(Some(_map.span));
    } else if attributes.has("skip") {
        parts.read = quote!(Some(#default));
    } else if attributes.has("flatten") {
        let fields = quote!(<#shape as __c::Fields>);
        parts.keys = quote!(_is_open |= #fields::keys(_keys););
        parts.read = quote!(#fields::read_fields(_map, _known, _reader));
        parts.write = quote!(#fields::write_fields(&self.#name, _entries););
        parts.describe = quote!(#fields::describe_fields(_schema););
    } else if attributes.has("rest") {
        parts.keys = quote!(_is_open = true;);
        parts.read = quote!(Some(__d::read_rest(_map, _known, _reader)));
        parts.write = quote!(__d::write_rest(_entries, &self.#name););
        parts.describe = quote!(__d::describe_rest(_schema, &#default););
    } else {
        let (config, key, doc) = (quote!(<#shape as __c::Config>), &spellings[0], &attributes.doc);
        let hidden = (0..spellings.len()).map(|index| index > 0 || attributes.has("hidden"));
        let names = quote!(&[#(#spellings),*]);
        parts.keys = quote!(_keys.extend_from_slice(&[#(__c::Key { name: #spellings, hidden: #hidden }),*]););
        let (written_default, described_default);
        if attributes.has("required") {
            parts.read = quote!(__d::required(_map, #names, _reader));
            (written_default, described_default) = (quote!(None), quote!(None));
        } else {
            parts.read = quote!(Some(__d::optional(_map, #names, _reader).unwrap_or_else(|| #default)));
            written_default = quote!(#config::write_field(&#default));
            described_default = quote!(Some(#written_default));
        }
        parts.write = quote!(__d::write_field(_entries, #key, #config::write_field(&self.#name), #written_default););
        if !attributes.has("hidden") {
            parts.describe = quote!(__d::describe_field(_schema, #key, #config::schema(), #doc, #described_default););
        }
    }
    parts
}
