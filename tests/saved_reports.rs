//! Reports saved by a release must open whole in every later one, and damaged ones must be refused clearly.

use ridgepoint::{ErrorCode, Report};
use serde_json::{Value, json};

const DEVICE: &str = include_str!("fixtures/reports/format-1-device.json");

fn refusal(text: &str) -> String {
    let error = Report::from_json(text).unwrap_err();
    assert_eq!(error.code, ErrorCode::BadReport);
    error.message
}

/// Whether all of `old` is in `new`, which may have gained fields.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| holds(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        (Value::Number(new), Value::Number(old)) => new.as_f64() == old.as_f64(),
        _ => new == old,
    }
}

#[test]
fn every_fixture_opens_with_all_its_facts() {
    let entries: Vec<_> =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/reports")).unwrap().collect();
    assert!(entries.len() >= 5, "there is a fixture for each kind of run");
    for entry in entries {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let mut saved: Value = serde_json::from_str(&text).unwrap();
        let opened: Value = serde_json::from_str(&Report::from_json(&text).unwrap().to_json()).unwrap();
        saved.as_object_mut().unwrap().retain(|key, _| key != "analysis" && key != "warnings");
        assert!(holds(&opened, &saved), "{path:?}");
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let pretty = serde_json::to_string_pretty(&serde_json::from_str::<Value>(DEVICE).unwrap()).unwrap();
    let saved = format!("\u{feff}{}\r\n", pretty.replace('\n', "\r\n"));
    assert_eq!(Report::from_json(&saved).unwrap().to_json(), Report::from_json(DEVICE).unwrap().to_json());
}

#[test]
fn each_kind_of_damage_is_named() {
    assert!(refusal(" ").contains("empty"));
    assert!(refusal("<!doctype html>").contains("not a JSON object"));
    assert!(refusal(&DEVICE[..DEVICE.len() / 2]).contains("cut off"));
    assert!(refusal(r#"{"name": "other"}"#).contains("not a Ridgepoint report"));
    assert!(refusal(r#"{"schemaVersion": 2}"#).contains("format 2"));
    assert!(
        refusal(&DEVICE.replacen("\"software\":false", "\"software\":3", 1)).contains("environment.software")
    );
    assert!(
        refusal(&DEVICE.replacen("\"samplesNs\":[", "\"samplesNs\":[-1,", 1)).contains("impossible time")
    );
    assert!(!refusal(&format!("{{\"schemaVersion\": 1, \"clock\": {}", "[".repeat(100_000))).is_empty());
}

/// A place somewhere inside a value.
fn somewhere<'a>(value: &'a mut Value, random: &mut fastrand::Rng) -> &'a mut Value {
    let children =
        value.as_object().map(serde_json::Map::len).or(value.as_array().map(Vec::len)).unwrap_or(0);
    if children == 0 || random.u8(..8) == 0 {
        return value;
    }
    let index = random.usize(..children);
    let child = match value {
        Value::Object(fields) => fields.values_mut().nth(index).unwrap(),
        other => &mut other[index],
    };
    somewhere(child, random)
}

#[test]
fn seeded_damage_gives_a_report_that_opens_again_or_a_clear_error() {
    let odd = [
        json!(0),
        json!(-1),
        json!(1e-300),
        json!(1e17),
        json!(1e308),
        json!(u32::MAX),
        json!(u64::MAX),
        json!(null),
        json!(""),
        json!([]),
    ];
    let original: Value = serde_json::from_str(DEVICE).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut opened = 0;
    for _ in 0..600 {
        let mut report = original.clone();
        let part = ["measurements", "measurements", "measurements", "encodings", "clock", "environment"]
            [random.usize(..6)];
        *somewhere(&mut report[part], &mut random) = odd[random.usize(..odd.len())].clone();
        match Report::from_json(&report.to_string()) {
            Ok(report) => {
                let figures = report
                    .kernels()
                    .flat_map(|(stats, metrics)| [stats.flops, metrics.memory_bandwidth, metrics.occupancy]);
                assert!(
                    figures.chain(report.quant().map(|quant| quant.compression_speedup)).all(f64::is_finite)
                );
                Report::from_json(&report.to_json())
                    .expect("a report that opened must open again once it is saved");
                opened += 1;
            }
            Err(error) => assert_eq!(error.code, ErrorCode::BadReport),
        }
    }
    assert!(opened > 50);
}
