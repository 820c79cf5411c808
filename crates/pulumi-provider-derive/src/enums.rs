//! `#[derive(Enum)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Fields, Result};

use crate::attributes::{self, Attributes, ON_VARIANT};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Enum(data) = &input.data else {
        return Err(Error::new_spanned(
            &input.ident,
            "`Enum` is for enums; for a struct use `#[derive(Properties)]`",
        ));
    };
    if data.variants.is_empty() {
        return Err(Error::new_spanned(
            &input.ident,
            "a Pulumi enum needs a value; add a variant",
        ));
    }
    let mut idents = Vec::new();
    let mut values = Vec::new();
    let mut docs = Vec::new();
    for variant in &data.variants {
        if !matches!(variant.fields, Fields::Unit) {
            let advice = "a Pulumi enum is a choice of strings and holds no data; use a struct \
                          with `Option` fields";
            return Err(Error::new_spanned(&variant.fields, advice));
        }
        let attributes = Attributes::parse(&variant.attrs, ON_VARIANT)?;
        idents.push(&variant.ident);
        values.push(
            attributes
                .name
                .unwrap_or_else(|| attributes::camel_case(&variant.ident)),
        );
        docs.push(attributes.docs);
    }
    attributes::check_unique(
        idents
            .iter()
            .copied()
            .zip(values.iter().map(String::as_str)),
    )?;
    let ident = &input.ident;
    let info = attributes::type_info(input)?;
    let names = idents.iter().map(|ident| ident.unraw().to_string());
    Ok(quote! {
        #[automatically_derived]
        impl ::pulumi_provider::Property for #ident {
            fn shape() -> ::pulumi_provider::shape::Shape {
                ::pulumi_provider::shape::Shape::Enum(#info, &[
                    #(::pulumi_provider::shape::Variant {
                        name: #names,
                        value: #values,
                        docs: #docs,
                    }),*
                ])
            }

            fn from_value(value: &::pulumi_provider::Value) -> ::std::option::Option<Self> {
                match value.as_str()? {
                    #(#values => ::std::option::Option::Some(Self::#idents),)*
                    _ => ::std::option::Option::None,
                }
            }

            fn to_value(&self) -> ::pulumi_provider::Value {
                ::pulumi_provider::Value::from(match self { #(Self::#idents => #values),* })
            }
        }
    })
}
