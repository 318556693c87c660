//! The frontmatter's JSON Schema, for editors.

use awl_syntax::Config;
use serde_json::Value as Json;

use crate::foreign::{FOREIGN, Fate};
use crate::frontmatter::Frontmatter;

pub fn schema() -> Json {
    let mut schema = Frontmatter::schema();
    let on = schema["properties"]["on"].take();
    let description = on["description"].clone();
    let forms = serde_json::json!([on, { "type": "string" }, { "type": "array", "items": { "type": "string" } }]);
    schema["properties"]["on"] = serde_json::json!({ "description": description, "anyOf": forms });
    for foreign in FOREIGN.iter().filter(|foreign| foreign.fate == Fate::NoEffect && !foreign.path.contains('.')) {
        let description = format!("Has no effect: {}.", foreign.reason);
        schema["properties"][foreign.path] = serde_json::json!({ "description": description, "deprecated": true });
    }
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "The frontmatter of an awl workflow".into();
    schema
}
