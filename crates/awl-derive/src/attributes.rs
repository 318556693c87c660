//! Reads `#[config(…)]` and doc comments.

use syn::{Attribute, Expr, ExprLit, Ident, Lit, LitStr, Meta};

const FLAGS: [&str; 10] =
    ["snake_case", "upper_case", "from_str", "required", "shorthand", "flatten", "rest", "hidden", "skip", "span"];

#[derive(Default)]
pub(crate) struct Attributes {
    flags: Vec<&'static str>,
    rename: Option<String>,
    aliases: Vec<String>,
    pub(crate) default: Option<Expr>,
    pub(crate) check: Option<Expr>,
    pub(crate) doc: String,
}

impl Attributes {
    pub(crate) fn parse(attributes: &[Attribute]) -> syn::Result<Self> {
        let (mut parsed, mut doc) = (Self::default(), Vec::new());
        for attribute in attributes {
            if let Meta::NameValue(pair) = &attribute.meta
                && let Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) = &pair.value
                && pair.path.is_ident("doc")
            {
                doc.push(line.value().trim().to_owned());
            } else if attribute.path().is_ident("config") {
                attribute.parse_nested_meta(|meta| {
                    match meta.path.require_ident()?.to_string().as_str() {
                        "rename" => parsed.rename = Some(meta.value()?.parse::<LitStr>()?.value()),
                        "alias" => parsed.aliases.push(meta.value()?.parse::<LitStr>()?.value()),
                        "default" => parsed.default = Some(meta.value()?.parse()?),
                        "check" => parsed.check = Some(meta.value()?.parse()?),
                        name => {
                            let flag = FLAGS.into_iter().find(|flag| *flag == name);
                            parsed.flags.push(flag.ok_or_else(|| meta.error("unknown `config` attribute"))?);
                        }
                    }
                    Ok(())
                })?;
            }
        }
        parsed.doc = doc.join(" ");
        Ok(parsed)
    }

    pub(crate) fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    /// How a field or variant is spelled in `container`, and then its aliases.
    pub(crate) fn spellings(&self, name: &Ident, container: &Self) -> Vec<String> {
        let mut snake = String::new();
        for c in name.to_string().trim_start_matches("r#").chars() {
            if c.is_uppercase() && !snake.is_empty() {
                snake.push('_');
            }
            snake.push(c.to_ascii_lowercase());
        }
        let spelled = match &self.rename {
            Some(name) => name.clone(),
            None if container.has("snake_case") => snake,
            None if container.has("upper_case") => snake.to_uppercase(),
            None => snake.replace('_', "-"),
        };
        std::iter::once(spelled).chain(self.aliases.iter().cloned()).collect()
    }
}
