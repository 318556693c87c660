//! Values during evaluation, and the runner's rules for converting and comparing them.

use std::borrow::Cow;
use std::cmp::Ordering;

use github_actions_expressions::Evaluation;
use serde_json::Value;

/// Whether a condition with this value holds.
pub fn truthy(value: &Value) -> bool {
    Operand::borrowed(value).truthy()
}

/// The text that stands in place of an expression with this value.
pub fn to_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        other => Cow::Owned(Operand::borrowed(other).text().into_owned()),
    }
}

#[derive(Debug, Clone)]
pub(super) enum Operand<'a> {
    Null,
    Bool(bool),
    /// Unlike JSON's numbers, it may be infinite or not a number.
    Number(f64),
    String(Cow<'a, str>),
    /// An array or an object.
    Collection(Cow<'a, Value>),
    /// The result of `.*`, to each of whose elements a further index applies.
    Filtered(Vec<Operand<'a>>),
}

impl<'a> Operand<'a> {
    pub(super) fn borrowed(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => Self::Number(number.as_f64().unwrap_or(f64::NAN)),
            Value::String(text) => Self::String(Cow::Borrowed(text)),
            Value::Array(_) | Value::Object(_) => Self::Collection(Cow::Borrowed(value)),
        }
    }

    pub(super) fn owned(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(flag),
            Value::Number(number) => Self::Number(number.as_f64().unwrap_or(f64::NAN)),
            Value::String(text) => Self::String(Cow::Owned(text)),
            Value::Array(_) | Value::Object(_) => Self::Collection(Cow::Owned(value)),
        }
    }

    pub(super) fn into_json(self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => flag.into(),
            Self::Number(number) if number.fract() == 0.0 && number.abs() < 9e18 => (number as i64).into(),
            Self::Number(number) if number.is_finite() => number.into(),
            Self::Number(_) | Self::String(_) => self.text().into(),
            Self::Collection(value) => value.into_owned(),
            Self::Filtered(elements) => elements.into_iter().map(Self::into_json).collect(),
        }
    }

    pub(super) fn is_primitive(&self) -> bool {
        !matches!(self, Self::Collection(_) | Self::Filtered(_))
    }

    pub(super) fn is_array(&self) -> bool {
        matches!(self, Self::Filtered(_)) || matches!(self, Self::Collection(value) if value.is_array())
    }

    pub(super) fn truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(flag) => *flag,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::String(text) => !text.is_empty(),
            Self::Collection(_) | Self::Filtered(_) => true,
        }
    }

    fn number(&self) -> f64 {
        match self {
            Self::Null => 0.0,
            Self::Bool(flag) => f64::from(*flag),
            Self::Number(number) => *number,
            Self::String(text) => Evaluation::String(text.to_string()).as_number(),
            Self::Collection(_) | Self::Filtered(_) => f64::NAN,
        }
    }

    pub(super) fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Null => "".into(),
            Self::Bool(flag) => flag.to_string().into(),
            Self::Number(number) => number_text(*number).into(),
            Self::String(text) => Cow::Borrowed(text),
            _ if self.is_array() => "Array".into(),
            _ => "Object".into(),
        }
    }

    /// Its text as it is compared: in upper case, one character for one.
    pub(super) fn folded(&self) -> String {
        let fold = |c: char| match c.to_uppercase() {
            mut upper if upper.len() == 1 && c != 'ı' => upper.next().unwrap_or(c),
            _ => c,
        };
        self.text().chars().map(fold).collect()
    }

    /// Strings compare without case, and mixed types as numbers.
    pub(super) fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::String(_), Self::String(_)) => Some(self.folded().cmp(&other.folded())),
            (Self::Collection(Cow::Borrowed(a)), Self::Collection(Cow::Borrowed(b))) => {
                std::ptr::eq(*a, *b).then_some(Ordering::Equal)
            }
            _ => self.number().partial_cmp(&other.number()),
        }
    }

    /// An array's elements or an object's values.
    pub(super) fn elements(self) -> Vec<Self> {
        match self {
            Self::Filtered(elements) => elements,
            Self::Collection(Cow::Borrowed(Value::Array(items))) => items.iter().map(Self::borrowed).collect(),
            Self::Collection(Cow::Borrowed(Value::Object(map))) => map.values().map(Self::borrowed).collect(),
            Self::Collection(Cow::Owned(Value::Array(items))) => items.into_iter().map(Self::owned).collect(),
            Self::Collection(Cow::Owned(Value::Object(map))) => map.into_values().map(Self::owned).collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn star(self) -> Self {
        match self {
            Self::Filtered(elements) => Self::Filtered(elements.into_iter().flat_map(Self::elements).collect()),
            other => Self::Filtered(other.elements()),
        }
    }

    pub(super) fn index(self, key: &Operand<'_>) -> Option<Self> {
        match self {
            Self::Filtered(elements) => {
                Some(Self::Filtered(elements.into_iter().filter_map(|e| e.index(key)).collect()))
            }
            Self::Collection(Cow::Borrowed(value)) => child(value, key).map(Self::borrowed),
            Self::Collection(Cow::Owned(value)) => child(&value, key).cloned().map(Self::owned),
            _ => None,
        }
    }
}

fn child<'v>(value: &'v Value, key: &Operand<'_>) -> Option<&'v Value> {
    match value {
        Value::Array(items) => {
            Some(key.number()).filter(|&index| index >= 0.0).and_then(|index| items.get(index as usize))
        }
        Value::Object(map) if key.is_primitive() => {
            let key = key.text();
            map.get(&*key).or_else(|| map.iter().find(|(name, _)| name.eq_ignore_ascii_case(&key)).map(|(_, v)| v))
        }
        _ => None,
    }
}

/// .NET's `G15`: fifteen significant digits, with an exponent when very large or small.
fn number_text(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "Infinity" } else { "-Infinity" }.to_owned();
    }
    let scientific = format!("{number:.14e}");
    let Some((digits, exponent)) = scientific.split_once('e') else { return scientific };
    match exponent.parse::<i32>() {
        Ok(exponent) if !(-5 < exponent && exponent < 15) => {
            format!("{}E{exponent:+03}", digits.trim_end_matches('0').trim_end_matches('.'))
        }
        // Adding zero turns a negative zero into a plain one.
        _ => (scientific.parse().unwrap_or(number) + 0.0).to_string(),
    }
}
