//! An enum is a choice of words and shapes.

use quote::quote;
use syn::{DataEnum, DeriveInput, Fields};

use crate::Methods;
use crate::attributes::Attributes;

pub(crate) fn methods(input: &DeriveInput, container: &Attributes, data: &DataEnum) -> syn::Result<Methods> {
    let (mut words, mut word_variants, mut spellings) = (Vec::new(), Vec::new(), Vec::new());
    let (mut shapes, mut shape_variants) = (Vec::new(), Vec::new());
    for variant in &data.variants {
        match &variant.fields {
            Fields::Unit => {
                let names = Attributes::parse(&variant.attrs)?.spellings(&variant.ident, container);
                words.push(names[0].clone());
                word_variants.push(&variant.ident);
                spellings.push(quote!(&[#(#names),*]));
            }
            Fields::Unnamed(fields) if fields.unnamed.len() == 1 => {
                let shape = &fields.unnamed[0].ty;
                shapes.push(quote!(<#shape as __c::Config>));
                shape_variants.push(&variant.ident);
            }
            _ => return Err(syn::Error::new_spanned(variant, "a variant has no field, or one unnamed field")),
        }
    }
    let all_words = quote!(&[#(#words),*]);
    let name = &input.ident;
    let items = (shapes.is_empty() && input.generics.params.is_empty()).then(|| {
        quote! {
            #[automatically_derived]
            impl __c::Word for #name {
                const ALL: &'static [Self] = &[#(Self::#word_variants),*];

                fn word(&self) -> &'static str {
                    match self { #(Self::#word_variants => #words,)* }
                }
            }
        }
    });
    // A plain choice of words takes any scalar, so that a slip gets a suggestion.
    let accepts = if shapes.is_empty() {
        quote!(node.text().is_some())
    } else {
        quote!(#(__d::is_word(node, #spellings) ||)* #(#shapes::accepts(node))||*)
    };
    Ok(Methods {
        accepts,
        expected: quote!(__d::either(#all_words, &[#(#shapes::expected()),*])),
        read: quote! {
            #(if __d::is_word(node, #spellings) { Some(Self::#word_variants) } else)*
            #(if #shapes::accepts(node) { #shapes::read(node, reader).map(Self::#shape_variants) } else)*
            { __d::unknown_word(node, #all_words, reader) }
        },
        write: quote! {
            match self {
                #(Self::#word_variants => __d::write_word(#words),)*
                #(Self::#shape_variants(inner) => #shapes::write(inner),)*
            }
        },
        schema: quote!(__c::any_of([__d::words_schema(#all_words), #(Some(#shapes::schema())),*].into_iter().flatten())),
        items: items.unwrap_or_default(),
    })
}
