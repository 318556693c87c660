//! Imports, rules, lowering and the only code that writes Actions YAML.
