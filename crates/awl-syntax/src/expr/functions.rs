//! The functions whose result depends only on their arguments.

use std::cmp::Ordering;

use github_actions_expressions::call::Function;

use super::value::Operand;

/// The runner stops an evaluation that outgrows its memory limit, and nested calls grow fast.
const MAX_RESULT: usize = 10 << 20;

pub(super) fn name(function: Function) -> &'static str {
    match function {
        Function::Contains => "contains",
        Function::StartsWith => "startsWith",
        Function::EndsWith => "endsWith",
        Function::Format => "format",
        Function::Join => "join",
        Function::ToJSON => "toJSON",
        Function::FromJSON => "fromJSON",
        Function::HashFiles => "hashFiles",
        Function::Case => "case",
        Function::Success => "success",
        Function::Always => "always",
        Function::Cancelled => "cancelled",
        Function::Failure => "failure",
    }
}

pub(super) fn contains<'a>(haystack: Operand<'a>, needle: &Operand<'a>) -> bool {
    if haystack.is_array() {
        return haystack.elements().iter().any(|element| element.compare(needle) == Some(Ordering::Equal));
    }
    texts_satisfy(&haystack, needle, |haystack, needle| haystack.contains(needle))
}

pub(super) fn texts_satisfy(a: &Operand<'_>, b: &Operand<'_>, test: fn(&str, &str) -> bool) -> bool {
    a.is_primitive() && b.is_primitive() && test(&a.folded(), &b.folded())
}

pub(super) fn join(items: Operand<'_>, separator: Option<&Operand<'_>>) -> Result<String, String> {
    if !items.is_array() {
        return Ok(if items.is_primitive() { items.text().into_owned() } else { String::new() });
    }
    let separator = separator.filter(|separator| separator.is_primitive()).map_or(",".into(), Operand::text);
    let mut out = String::new();
    for (index, item) in items.elements().iter().enumerate() {
        append(&mut out, if index == 0 { "" } else { &separator })?;
        append(&mut out, &item.text())?;
    }
    Ok(out)
}

pub(super) fn format(pattern: &str, arguments: &[Operand<'_>]) -> Result<String, String> {
    let mut out = String::new();
    let mut rest = pattern;
    while let Some(brace) = rest.find(['{', '}']) {
        out.push_str(&rest[..brace]);
        rest = &rest[brace..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            out.push_str(&rest[..1]);
            rest = &rest[2..];
            continue;
        }
        let (digits, after) = rest
            .strip_prefix('{')
            .and_then(|inside| inside.split_once('}'))
            .filter(|(digits, _)| !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit()))
            .ok_or("a brace must be doubled, or hold an argument's number")?;
        let argument = digits.parse().ok().and_then(|index: usize| arguments.get(index));
        append(&mut out, &argument.ok_or_else(|| format!("there is no argument {{{digits}}}"))?.text())?;
        rest = after;
    }
    Ok(out + rest)
}

pub(super) fn to_json(value: Operand<'_>) -> Result<String, String> {
    let mut out = String::new();
    append(&mut out, &format!("{:#}", value.into_json()))?;
    Ok(out)
}

fn append(out: &mut String, text: &str) -> Result<(), String> {
    if out.len() + text.len() > MAX_RESULT {
        return Err(format!("the result is larger than {} MiB", MAX_RESULT >> 20));
    }
    out.push_str(text);
    Ok(())
}
