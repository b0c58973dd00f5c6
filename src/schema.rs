//! Holds the files in `schema/` to the Rust types. `UPDATE_SCHEMA=1 cargo test schema` writes them.
//! The package's TypeScript declarations are generated from those files.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};

use crate::base::table::Section;
use crate::engine::session::Progress;
use crate::report::Report;

/// What the package gives out besides reports.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Values {
    diagnostic: crate::base::error::Diagnostic,
    progress: Progress,
    section: Section,
    contract: crate::decide::contract::Contract,
    gate: crate::decide::contract::Gate,
    merged: crate::decide::merge::Merged,
    job: crate::decide::route::Job,
    route: crate::decide::route::Route,
}

fn written<T: JsonSchema>() -> Schema {
    SchemaSettings::draft07().for_serialize().into_generator().into_root_schema_for::<T>()
}

#[test]
fn the_schema_files_are_current() {
    for (name, schema) in [("report", written::<Report>()), ("values", written::<Values>())] {
        let path = format!("{}/schema/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
        let text = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        let saved = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        assert!(saved == text, "{path} is out of date: run UPDATE_SCHEMA=1 cargo test schema");
    }
}
