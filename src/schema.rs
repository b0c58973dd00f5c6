//! Holds the files in `schema/` to the Rust types. `UPDATE_SCHEMA=1 cargo test schema` writes them.
//! The package's TypeScript declarations are generated from those files.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

use crate::api::Progress;
use crate::base::table::Section;
use crate::report::Report;
use crate::suites::kernel::spec::KernelSpec;

/// What the package gives out besides reports.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
#[schemars(rename = "Values")]
struct PackageValues {
    diagnostic: crate::base::error::Diagnostic,
    position: crate::base::error::SourcePosition,
    progress: Progress,
    section: Section,
    tensor: crate::formats::tensor_file::listing::TensorEntry,
    contract: crate::decide::contract::Contract,
    gate: crate::decide::contract::Gate,
    merged: crate::decide::merge::Merged,
    job: crate::decide::route::Job,
    route: crate::decide::route::Route,
}

/// A type's documentation may end in an example in Rust, which means nothing to a reader of the schema.
fn without_rust_example(schema: &mut Schema) {
    if let Some(serde_json::Value::String(description)) = schema.get_mut("description") {
        description.truncate(description.find("\n\n```").unwrap_or(description.len()));
    }
}

fn written<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(without_rust_example));
    settings.for_serialize().into_generator().into_root_schema_for::<T>()
}

/// Bounds that a report must keep.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields, rename = "Contract")]
#[expect(dead_code, reason = "only its schema is used")]
struct ContractFile {
    #[schemars(flatten)]
    contract: crate::decide::contract::Contract,
    /// The report that `maxRegression` is judged against: its path from this file's folder, or the report itself.
    #[schemars(extend("type" = ["string", "object"]))]
    baseline: Option<Value>,
}

/// The schema of a file that people write. A key that says nothing is left out there, so `null` is not offered.
fn hand_written<T: JsonSchema>() -> Schema {
    let without_null = |schema: &mut Schema| {
        schema.remove("default");
        for key in ["type", "anyOf"] {
            let Some(Value::Array(choices)) = schema.get_mut(key) else { continue };
            choices.retain(|choice| choice != "null" && choice["type"] != "null");
            if let ("type", [only]) = (key, choices.as_slice()) {
                let only = only.clone();
                schema.insert(key.to_owned(), only);
            }
        }
    };
    let settings = SchemaSettings::draft07()
        .with_transform(RecursiveTransform(without_null))
        .with_transform(RecursiveTransform(without_rust_example));
    settings.into_generator().into_root_schema_for::<T>()
}

#[test]
fn every_key_that_people_write_has_a_description() {
    for schema in [hand_written::<KernelSpec>(), hand_written::<ContractFile>()].map(Schema::to_value) {
        let types = schema["definitions"].as_object().unwrap().values().chain([&schema]);
        let keys: Vec<_> = types.filter_map(|ty| ty["properties"].as_object()).flatten().collect();
        assert!(keys.len() > 10 && keys.iter().any(|(name, _)| *name == "$schema"));
        for (name, key) in keys {
            assert!(key["description"].is_string(), "`{name}` has no description");
        }
    }
}

#[test]
fn the_schema_files_are_current() {
    let schemas = [
        ("report", written::<Report>()),
        ("values", written::<PackageValues>()),
        ("kernel", hand_written::<KernelSpec>()),
        ("contract", hand_written::<ContractFile>()),
    ];
    for (name, schema) in schemas {
        let path = format!("{}/schema/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
        let text = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        let saved = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        assert!(saved == text, "{path} is out of date: run UPDATE_SCHEMA=1 cargo test schema");
    }
}
