//! The web page's `types.d.ts` is generated from the types that the service replies with.
//!
//! `HOLDFAST_WRITE_GOLDEN=1` writes it anew.

use holdfast_protocol::board::Health;
use holdfast_protocol::history::Conversation;
use holdfast_protocol::operations::{ListQueue, Operation, ReadTranscript};
use holdfast_protocol::session::Session;
use schemars::generate::SchemaSettings;
use serde_json::Value;

const HEADING: &str = "// Generated from the service's types by tests/golden/tests/page_types.rs. page.d.ts adds the page's own.\n";

/// The TypeScript for a JSON Schema.
fn typescript(schema: &Value) -> String {
    let union = |parts: &Vec<Value>, each: &dyn Fn(&Value) -> String| {
        parts.iter().map(each).collect::<Vec<_>>().join(" | ")
    };
    if let Some(reference) = schema["$ref"].as_str() {
        return reference.rsplit('/').next().unwrap().to_owned();
    }
    if let Some(parts) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        return union(parts, &typescript);
    }
    if let Some(word) = schema.get("const") {
        return word.to_string();
    }
    let of_kind = |kind: &Value| match kind.as_str().unwrap() {
        "integer" => "number".to_owned(),
        "array" => format!("{}[]", typescript(&schema["items"])),
        "object" => {
            let is_required = |name: &str| {
                schema["required"].as_array().is_some_and(|all| all.contains(&name.into()))
            };
            let field = |(name, field): (&String, &Value)| {
                format!(
                    "  {name}{}: {};\n",
                    if is_required(name) { "" } else { "?" },
                    typescript(field)
                )
            };
            format!(
                "{{\n{}}}",
                schema["properties"].as_object().unwrap().iter().map(field).collect::<String>()
            )
        }
        plain => plain.to_owned(),
    };
    schema["type"]
        .as_array()
        .map_or_else(|| of_kind(&schema["type"]), |kinds| union(kinds, &of_kind))
}

#[test]
fn the_pages_types_are_those_of_the_service() {
    let mut generator = SchemaSettings::default().for_serialize().into_generator();
    generator.subschema_for::<(Session, Health, Conversation)>();
    generator.subschema_for::<holdfast_protocol::work::Choices>();
    generator.subschema_for::<<ListQueue as Operation>::Reply>();
    generator.subschema_for::<<ReadTranscript as Operation>::Reply>();
    let declare = |(name, schema): (&String, &Value)| match schema["type"] == "object" {
        true => format!("\ninterface {name} {}\n", typescript(schema)),
        false => format!("\ntype {name} = {};\n", typescript(schema)),
    };
    let generated =
        HEADING.to_owned() + &generator.definitions().iter().map(declare).collect::<String>();

    let file = holdfast_golden::path("../../src/web/page/types.d.ts");
    if std::env::var_os("HOLDFAST_WRITE_GOLDEN").is_some() {
        std::fs::write(&file, &generated).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string(file).unwrap(),
        generated,
        "set HOLDFAST_WRITE_GOLDEN=1 to write it anew"
    );
}
