//! What models cost, from the dated data file and the workflow's own prices.

use std::collections::HashMap;
use std::sync::LazyLock;

use awl_policy::engine::{Models, Provider, plain_name};
use awl_record::events::engine::Usage;
use serde::Deserialize;

const CREDITS_PER_USD: f64 = 100.0;
const MILLION: f64 = 1e6;

pub(super) static CATALOG: LazyLock<Catalog> =
    LazyLock::new(|| toml::from_str(include_str!("catalog.toml")).expect("a test reads the catalog"));

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Catalog {
    pub(super) date: String,
    ultrafast: f64,
    regional: f64,
    extras: HashMap<String, Extras>,
    unpriced: Price,
    models: HashMap<String, Price>,
    offered: HashMap<String, Vec<String>>,
    pub(super) aliases: HashMap<String, Vec<String>>,
}

/// USD for a million tokens of each class.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Price {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    reasoning: Option<f64>,
    long: Option<LongContext>,
    pub(super) window: u64,
    /// Whether this is the high rate for a model that nobody has priced.
    #[serde(skip)]
    pub(super) unpriced: bool,
    #[serde(skip)]
    extras: Extras,
}

/// What a family of models costs beyond its tokens.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Extras {
    search: f64,
    fast: f64,
    lasting_cache: f64,
}

/// The class of service, which multiplies the price of each token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tier {
    pub(super) speed: Speed,
    /// Whether the work must stay in one country.
    pub(super) regional: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Speed {
    #[default]
    Standard,
    Fast,
    Ultrafast,
}

impl Speed {
    /// By any provider's name for it. Slower services are charged as the standard one.
    pub(super) fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "standard" | "standard_only" | "default" | "auto" | "unspecified" | "flex" | "scale" | "on_demand" => {
                Some(Self::Standard)
            }
            "fast" | "priority" | "on_demand_priority" => Some(Self::Fast),
            "ultrafast" => Some(Self::Ultrafast),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct LongContext {
    above: u64,
    input: f64,
    output: f64,
}

impl Catalog {
    pub(super) fn offered(&self, provider: Provider) -> &[String] {
        self.offered.get(provider.name()).map_or(&[], Vec::as_slice)
    }

    /// A name matches whole. By prefix, a new and dearer `gpt-5.9` would pass for `gpt-5`.
    pub(super) fn listed(&self, model: &str) -> Option<&Price> {
        self.models.get(undated(&plain_name(model)))
    }

    pub(super) fn price(&self, model: &str, own: &Models) -> Price {
        let name = plain_name(model);
        let families = self.extras.iter().filter(|(start, _)| name.starts_with(*start));
        let extras = families.max_by_key(|(start, _)| start.len()).map(|(_, extras)| *extras);
        Price { extras: extras.unwrap_or_default(), ..self.token_price(model, own) }
    }

    fn token_price(&self, model: &str, own: &Models) -> Price {
        let listed = self.listed(model);
        let window = listed.unwrap_or(&self.unpriced).window;
        if let Some(cost) = own.cost(model).or_else(|| own.cost(undated(&plain_name(model)))) {
            let scaled = |price: Option<f64>| price.map(|price| price * MILLION);
            return Price {
                input: cost.input * MILLION,
                output: cost.output * MILLION,
                cache_read: scaled(cost.cache_read),
                cache_write: scaled(cost.cache_write),
                reasoning: scaled(cost.reasoning),
                window,
                ..Price::default()
            };
        }
        match (listed, &own.default_ai_credits_pricing) {
            (Some(price), _) => *price,
            (None, Some(rate)) => Price { input: rate.input, output: rate.output, window, ..Price::default() },
            (None, None) => Price { unpriced: true, ..self.unpriced },
        }
    }
}

/// A name without its snapshot date or release channel.
pub(super) fn undated(mut name: &str) -> &str {
    for shape in ["-00000000", "@00000000", "-0000-00-00", "-latest", "-customtools", "-preview"] {
        let Some((head, tail)) = name.split_at_checked(name.len().saturating_sub(shape.len())) else { continue };
        let fits = |(have, want): (u8, u8)| if want == b'0' { have.is_ascii_digit() } else { have == want };
        if tail.len() == shape.len() && tail.bytes().zip(shape.bytes()).all(fits) {
            name = head;
        }
    }
    name
}

impl Price {
    /// The AI credits that one request costs.
    pub(super) fn credits(&self, usage: &Usage, tier: Tier) -> f64 {
        let (input_factor, output_factor) =
            self.long.filter(|long| usage.prompt() > long.above).map_or((1.0, 1.0), |long| (long.input, long.output));
        let hour = usage.cache_write_hour.min(usage.cache_write);
        let input = usage.input as f64 * self.input
            + usage.cache_read as f64 * self.cache_read.unwrap_or(self.input)
            + (usage.cache_write - hour) as f64 * self.cache_write.unwrap_or(self.input)
            + hour as f64 * self.input * self.extras.lasting_cache;
        let output = usage.output as f64 * self.output + usage.reasoning as f64 * self.reasoning.unwrap_or(self.output);
        let speed = match tier.speed {
            Speed::Standard => 1.0,
            Speed::Fast => self.extras.fast,
            Speed::Ultrafast => CATALOG.ultrafast,
        };
        let surcharge = if tier.regional { speed * CATALOG.regional } else { speed };
        let tokens = (input * input_factor + output * output_factor) / MILLION * surcharge;
        (tokens + usage.searches as f64 * self.extras.search) * CREDITS_PER_USD
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn credits(model: &str, usage: Usage) -> f64 {
        credits_at(model, usage, Tier::default())
    }

    fn credits_at(model: &str, usage: Usage, tier: Tier) -> f64 {
        (CATALOG.price(model, &Models::default()).credits(&usage, tier) * 1e6).round() / 1e6
    }

    #[test]
    fn a_faster_service_raises_the_price_of_tokens_but_not_of_searches() {
        let usage = Usage { input: 100_000, searches: 1, ..Usage::default() };
        for (model, speed, regional, credits) in [
            ("claude-opus-5", Speed::Standard, true, 55.0 + 1.0),
            ("claude-opus-5", Speed::Fast, false, 100.0 + 1.0),
            ("gpt-5.5", Speed::Fast, false, 125.0 + 1.0),
            ("gpt-6-astra", Speed::Ultrafast, false, 600.0 + 1.0),
            ("gemini-3.5-flash", Speed::Fast, false, 27.0 + 1.4),
            ("gemini-2.5-pro", Speed::Standard, false, 12.5 + 3.5),
            ("unknown", Speed::Standard, false, 150.0 + 3.5),
        ] {
            assert_eq!(credits_at(model, usage, Tier { speed, regional }), credits, "{model}");
        }
    }

    #[test]
    fn each_class_of_token_has_its_price() {
        let usage = Usage { input: 1000, cache_read: 10_000, cache_write: 2000, output: 500, ..Usage::default() };
        assert_eq!(credits("claude-sonnet-4-6", usage), 0.3 + 0.3 + 0.75 + 0.75);
        assert_eq!(credits("claude-sonnet-4-6", Usage { cache_write_hour: 2000, ..usage }), 2.55);
        assert_eq!(credits("gpt-5.5", Usage { input: 300_000, reasoning: 1000, ..Usage::default() }), 304.5);
    }

    #[test]
    fn spellings_of_one_model_share_a_price() {
        for name in ["Claude-Haiku-4.5", "claude-haiku-4-5-20251001", "anthropic/claude_haiku_4_5"] {
            assert_eq!(credits(name, Usage { input: 1_000_000, ..Usage::default() }), 100.0, "{name}");
        }
    }

    #[test]
    fn an_unknown_model_pays_the_high_rate() {
        for name in ["gpt-5.9", "gpt-5.5-ultra", "", "é-latest"] {
            assert_eq!(credits(name, Usage { output: 100_000, ..Usage::default() }), 750.0, "{name}");
        }
    }

    #[test]
    fn every_offered_model_has_a_price() {
        let unpriced: Vec<_> = CATALOG.offered.values().flatten().filter(|id| CATALOG.listed(id).is_none()).collect();
        assert!(unpriced.is_empty(), "{unpriced:?}");
    }
}
