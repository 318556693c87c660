//! Model names, the top-level `models` key, and routing.

use std::fmt;

use awl_syntax::{Config, Map, Node, Reader};

use super::Provider;

/// Which models may be used, what they cost, and aliases for them.
#[derive(Clone, Debug, PartialEq, Config)]
pub struct Models {
    /// Patterns of the only models that may be called.
    pub allowed: Vec<String>,
    /// Patterns of models that may not be called.
    pub blocked: Vec<String>,
    /// Prices that replace or add to awl's own.
    pub providers: Map<Prices>,
    /// The price of a model that has none, in USD for a million tokens.
    pub default_ai_credits_pricing: Option<Cost>,
    /// Any other key is an alias: a list of patterns or other aliases, tried in order.
    #[config(rest)]
    pub aliases: Map<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct Prices {
    /// The provider's models, by name.
    pub models: Map<Priced>,
}

#[derive(Clone, Debug, PartialEq, Config)]
#[config(snake_case, check = check_priced)]
pub struct Priced {
    /// USD for one token.
    #[config(required)]
    pub cost: Cost,
    #[config(hidden)]
    pub provider_type: Option<String>,
    #[config(hidden)]
    pub wire_api: Option<super::WireApi>,
}

/// The price of each class of token.
#[derive(Clone, Copy, Debug, PartialEq, Config)]
#[config(snake_case, check = check_cost)]
pub struct Cost {
    /// Input that is not cached.
    #[config(required)]
    pub input: f64,
    /// Output.
    #[config(required)]
    pub output: f64,
    /// Input read from the cache. The default is the input price.
    pub cache_read: Option<f64>,
    /// Input written to the cache. The default is the input price.
    pub cache_write: Option<f64>,
    /// Reasoning. The default is the output price.
    pub reasoning: Option<f64>,
}

fn check_priced(_: &Priced, node: &Node, reader: &mut Reader<'_>) {
    if let Some(entry) = node.entry("provider_type") {
        let message = "`provider_type` has no effect: the engine's provider decides the protocol";
        reader.diagnostics.note("no-effect", entry.key_span, message).help("you may remove it");
    }
}

fn check_cost(cost: &Cost, node: &Node, reader: &mut Reader<'_>) {
    let prices = [Some(cost.input), Some(cost.output), cost.cache_read, cost.cache_write, cost.reasoning];
    if prices.into_iter().flatten().any(|price| price < 0.0 || !price.is_finite()) {
        reader.invalid(node.span, "has a price that is below 0 or too large").help("write prices in USD");
    }
}

impl Models {
    pub fn permits(&self, provider: Provider, model: &str) -> bool {
        let covers = |patterns: &[String]| patterns.iter().any(|pattern| provider.matches(pattern, model));
        !covers(&self.blocked) && (self.allowed.is_empty() || covers(&self.allowed))
    }

    /// The workflow's own entry for a model.
    pub fn entry(&self, model: &str) -> Option<&Priced> {
        let mut entries = self.providers.values().flat_map(|prices| &prices.models);
        entries.find(|(name, _)| plain_name(name) == plain_name(model)).map(|(_, entry)| entry)
    }

    pub fn cost(&self, model: &str) -> Option<Cost> {
        self.entry(model).map(|entry| entry.cost)
    }
}

/// A model's name without its provider, in lower case, with hyphens for dots and underscores.
pub fn plain_name(model: &str) -> String {
    model.rsplit('/').next().unwrap_or(model).trim().to_ascii_lowercase().replace(['.', '_'], "-")
}

/// A model or an alias, with the reasoning effort that is asked of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ModelName {
    pub id: String,
    pub effort: Option<String>,
}

impl ModelName {
    /// Reads `name` or `name?effort=high`.
    pub fn parse(text: &str) -> Self {
        let (id, options) = text.trim().split_once('?').unwrap_or((text.trim(), ""));
        let effort = options.split('&').find_map(|option| option.strip_prefix("effort="));
        Self { id: id.to_owned(), effort: effort.map(str::to_owned) }
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.id)?;
        self.effort.iter().try_for_each(|effort| write!(formatter, "?effort={effort}"))
    }
}

/// How a model is chosen for the task.
#[derive(Clone, Debug, PartialEq, Config)]
pub struct Routing {
    /// `cost`, or `cost-speed` to also ask for less reasoning.
    #[config(default = Goal::Cost)]
    pub goal: Goal,
    /// How much to spend on being sure. With `auto`, the task's risk decides.
    #[config(default = Mode::Auto)]
    pub mode: Mode,
    /// The models or aliases to choose from. The default is `small`, `large` and `largest`.
    pub allowed_models: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum Goal {
    Cost,
    CostSpeed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum Mode {
    Economy,
    Balanced,
    Robust,
    Auto,
}
