//! Evaluation against contexts.

use std::borrow::Cow;
use std::cmp::Ordering::{Equal, Greater, Less};

use github_actions_expressions::call::{Call, Function};
use github_actions_expressions::literal::Literal;
use github_actions_expressions::op::{BinExpr, BinOp, UnOp};
use github_actions_expressions::{Expr, SpannedExpr};
use serde_json::Value;

use super::value::Operand;
use super::{Error, Expression, find, functions, quote, whole};

/// What the status functions return. After a skipped job, all three are false.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Status {
    pub success: bool,
    pub failure: bool,
    pub cancelled: bool,
}

impl Status {
    pub const SUCCESS: Self = Self { success: true, failure: false, cancelled: false };
    pub const FAILURE: Self = Self { success: false, failure: true, cancelled: false };
}

/// Computes `hashFiles()` from its patterns.
pub type HashFiles<'a> = &'a (dyn Fn(&[String]) -> Result<String, String> + Sync);

/// All that an expression can see.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    contexts: &'a Value,
    status: Status,
    hash_files: Option<HashFiles<'a>>,
}

impl<'a> Scope<'a> {
    /// `contexts` is an object with a member for each context, such as `github`. Reading any other is an error.
    pub fn new(contexts: &'a Value) -> Self {
        Self { contexts, status: Status::SUCCESS, hash_files: None }
    }

    #[must_use]
    pub fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    #[must_use]
    pub fn with_hash_files(self, hash_files: HashFiles<'a>) -> Self {
        Self { hash_files: Some(hash_files), ..self }
    }

    /// `text` with each `${{ }}` replaced by its value.
    pub fn interpolate(&self, text: &str) -> Result<String, Error> {
        let mut out = String::new();
        let mut copied = 0;
        for embedded in find(text)? {
            out.push_str(&text[copied..embedded.range.start]);
            out.push_str(&self.operand(&embedded.parse()?.0)?.text());
            copied = embedded.range.end;
        }
        Ok(out + &text[copied..])
    }

    /// The value of a YAML scalar: text that is one `${{ }}` keeps that expression's type.
    pub fn value(&self, text: &str) -> Result<Value, Error> {
        match whole(text).filter(|_| text.trim() == text) {
            Some(source) => Expression::parse(source)?.evaluate(self),
            None => self.interpolate(text).map(Value::String),
        }
    }

    /// Whether a job or step with this `if:` runs. The braces are optional, and `success()` is implied.
    pub fn condition(&self, text: &str) -> Result<bool, Error> {
        let source = condition_source(text)?;
        let expression = Expression::parse(&source)?;
        Ok((self.status.success || expression.uses_status()) && self.operand(&expression.0)?.truthy())
    }

    fn operand<'e>(&self, expr: &'e Expr<'_>) -> Result<Operand<'e>, Error>
    where
        'a: 'e,
    {
        Ok(match expr {
            Expr::Literal(Literal::Null) => Operand::Null,
            Expr::Literal(Literal::Boolean(flag)) => Operand::Bool(*flag),
            Expr::Literal(Literal::Number(number)) => Operand::Number(*number),
            Expr::Literal(Literal::String(text)) => Operand::String(Cow::Borrowed(text)),
            Expr::Identifier(name) => Operand::borrowed(self.contexts)
                .index(&Operand::String(name.as_str().into()))
                .ok_or_else(|| Error::UnknownContext(name.as_str().to_owned()))?,
            Expr::Context(context) => self.access(&context.parts)?,
            Expr::Index(inner) => self.operand(inner)?,
            Expr::Star => Operand::Null,
            Expr::UnExpr { op: UnOp::Not, expr } => Operand::Bool(!self.operand(expr)?.truthy()),
            Expr::BinExpr(binary) => self.binary(binary)?,
            Expr::Call(call) => self.call(call)?,
        })
    }

    fn access<'e>(&self, parts: &'e [SpannedExpr<'_>]) -> Result<Operand<'e>, Error>
    where
        'a: 'e,
    {
        let Some((head, rest)) = parts.split_first() else { return Ok(Operand::Null) };
        rest.iter().try_fold(self.operand(head)?, |value, part| {
            let key = match &part.inner {
                Expr::Star => return Ok(value.star()),
                Expr::Index(index) if matches!(index.inner, Expr::Star) => return Ok(value.star()),
                Expr::Identifier(name) => Operand::String(name.as_str().into()),
                index => self.operand(index)?,
            };
            Ok(value.index(&key).unwrap_or(Operand::Null))
        })
    }

    fn binary<'e>(&self, BinExpr { lhs, op, rhs }: &'e BinExpr<'_>) -> Result<Operand<'e>, Error>
    where
        'a: 'e,
    {
        let left = self.operand(lhs)?;
        let holds_for: &[_] = match op {
            BinOp::And | BinOp::Or if left.truthy() == (*op == BinOp::Or) => return Ok(left),
            BinOp::And | BinOp::Or => return self.operand(rhs),
            BinOp::Eq => &[Some(Equal)],
            BinOp::Neq => &[Some(Less), Some(Greater), None],
            BinOp::Gt => &[Some(Greater)],
            BinOp::Ge => &[Some(Greater), Some(Equal)],
            BinOp::Lt => &[Some(Less)],
            BinOp::Le => &[Some(Less), Some(Equal)],
        };
        Ok(Operand::Bool(holds_for.contains(&left.compare(&self.operand(rhs)?))))
    }

    /// The parser has checked the number of arguments, except `format()`'s.
    fn call<'e>(&self, Call { func, args }: &'e Call<'_>) -> Result<Operand<'e>, Error>
    where
        'a: 'e,
    {
        let fail = |problem: String| Error::Call { function: functions::name(*func), problem };
        let text = |result: Result<String, String>| result.map(|text| Operand::String(text.into())).map_err(fail);
        let arg = |index: usize| args.get(index).map_or(Ok(Operand::Null), |arg| self.operand(arg));
        let from = |index: usize| (index..args.len()).map(arg).collect::<Result<Vec<_>, _>>();
        let test = |test| Ok(Operand::Bool(functions::texts_satisfy(&arg(0)?, &arg(1)?, test)));
        match func {
            Function::Success => Ok(Operand::Bool(self.status.success)),
            Function::Failure => Ok(Operand::Bool(self.status.failure)),
            Function::Cancelled => Ok(Operand::Bool(self.status.cancelled)),
            Function::Always => Ok(Operand::Bool(true)),
            Function::Contains => Ok(Operand::Bool(functions::contains(arg(0)?, &arg(1)?))),
            Function::StartsWith => test(|text, start| text.starts_with(start)),
            Function::EndsWith => test(|text, end| text.ends_with(end)),
            Function::Format => text(functions::format(&arg(0)?.text(), &from(1)?)),
            Function::Join => text(functions::join(arg(0)?, from(1)?.first())),
            Function::ToJSON => text(functions::to_json(arg(0)?)),
            Function::FromJSON => {
                serde_json::from_str(&arg(0)?.text()).map(Operand::owned).map_err(|error| fail(error.to_string()))
            }
            Function::HashFiles => {
                let hash_files = self.hash_files.ok_or_else(|| fail("it is not available here".to_owned()))?;
                text(hash_files(&from(0)?.iter().map(|pattern| pattern.text().into_owned()).collect::<Vec<_>>()))
            }
            Function::Case => {
                for index in (0..args.len() - 1).step_by(2) {
                    match arg(index)? {
                        Operand::Bool(true) => return arg(index + 1),
                        Operand::Bool(false) => {}
                        _ => return Err(fail("each condition must be true or false".to_owned())),
                    }
                }
                arg(args.len() - 1)
            }
        }
    }
}

impl Expression<'_> {
    pub fn evaluate(&self, scope: &Scope<'_>) -> Result<Value, Error> {
        scope.operand(&self.0).map(Operand::into_json)
    }
}

/// An `if:` as one expression without braces. As on GitHub, text around `${{ }}` makes it a string.
pub fn condition_source(text: &str) -> Result<Cow<'_, str>, Error> {
    let found = find(text)?;
    match found.as_slice() {
        [] if text.trim().is_empty() => return Ok("success()".into()),
        [] => return Ok(text.trim().into()),
        [only] if only.range.len() == text.len() => return Ok(only.source.into()),
        _ => {}
    }
    let escaped = |literal: &str| literal.replace('{', "{{").replace('}', "}}");
    let (mut pattern, mut arguments, mut copied) = (String::new(), String::new(), 0);
    for (index, embedded) in found.iter().enumerate() {
        pattern += &format!("{}{{{index}}}", escaped(&text[copied..embedded.range.start]));
        arguments += &format!(", {}", embedded.source);
        copied = embedded.range.end;
    }
    Ok(format!("format({}{arguments})", quote(&(pattern + &escaped(&text[copied..])))).into())
}
