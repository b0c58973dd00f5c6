//! Reads JSON into typed values, with errors that name the field at fault.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::{Error, ErrorCode, Result, SourcePosition, suggestion};

/// Why some JSON could not be read, and where.
pub(crate) struct JsonFault {
    field: Option<String>,
    position: Option<SourcePosition>,
    /// The cause, as the end of a sentence with no full stop.
    cause: String,
}

impl JsonFault {
    /// The error, whose message begins with `opening`. It suggests the nearest match for an unknown key.
    pub fn into_error(self, code: ErrorCode, opening: &str) -> Error {
        let Self { field, position, cause } = self;
        let quoted = cause.split('`').skip(1).step_by(2).filter(|_| cause.starts_with("unknown field"));
        let (cause, hint) = match quoted.collect::<Vec<_>>()[..] {
            [] => (cause, String::new()),
            [given, only] => (format!("unknown field `{given}`"), format!(" Use {only}.")),
            [given, ref known @ ..] => (cause.clone(), suggestion(given, known.iter().copied())),
        };
        let path = field.as_ref().map(|field| format!("{field}: ")).unwrap_or_default();
        Error { field, position, ..Error::new(code, format!("{opening}: {path}{cause}.{hint}")) }
    }
}

impl From<serde_json::Error> for JsonFault {
    fn from(error: serde_json::Error) -> Self {
        let (line, column) = (error.line() as u32, error.column() as u32);
        let words = error.to_string();
        // A field's path places a wrong value better than its line does, but broken syntax has only the line.
        let place = format!(" at line {line} column {column}");
        let cause = words.strip_suffix(&place).filter(|_| error.is_data()).unwrap_or(&words);
        let cause = in_plain_words(cause).unwrap_or_else(|| cause.to_owned());
        Self { field: None, position: (line > 0).then_some(SourcePosition { line, column }), cause }
    }
}

/// Rewords serde's complaint about a number, which names a Rust type, to say what the field takes.
fn in_plain_words(cause: &str) -> Option<String> {
    let (complaint, rust_type) = cause.rsplit_once(", expected ")?;
    let wanted = match rust_type {
        "u32" => "a whole number from 0 to 4294967295",
        "u64" | "usize" => "a whole number that is not negative",
        "f32" | "f64" => "a number",
        _ => return None,
    };
    let given = complaint.split_once(": ")?.1;
    let given = given.trim_start_matches("floating point ").trim_start_matches("integer ");
    Some(format!("invalid value {given}, since it takes {wanted}"))
}

impl From<serde_path_to_error::Error<serde_json::Error>> for JsonFault {
    fn from(error: serde_path_to_error::Error<serde_json::Error>) -> Self {
        let field = error.path().iter().next().map(|_| error.path().to_string());
        Self { field, ..error.into_inner().into() }
    }
}

/// Reads JSON text as people save it, with or without a byte-order mark.
pub(crate) fn from_text<T: DeserializeOwned>(text: &str) -> Result<T, JsonFault> {
    let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let value = serde_path_to_error::deserialize(&mut json)?;
    json.end()?;
    Ok(value)
}

/// Reads a value that a program built.
pub(crate) fn from_value<T: DeserializeOwned>(value: Value) -> Result<T, JsonFault> {
    Ok(serde_path_to_error::deserialize(value)?)
}

/// Reads options that a test wrote as text.
#[cfg(test)]
pub(crate) fn options<T: DeserializeOwned>(json: &str) -> Result<T> {
    from_text(json).map_err(|fault| fault.into_error(ErrorCode::BadInput, "The options cannot be used"))
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[derive(Debug, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Shape {
        #[serde(default, rename = "sides")]
        _sides: Vec<u32>,
    }

    fn error(fault: Result<Shape, JsonFault>) -> Error {
        fault.unwrap_err().into_error(ErrorCode::BadInput, "Bad")
    }

    #[test]
    fn a_wrong_value_has_its_field_and_in_text_its_position() {
        let from_text = error(from_text("\u{feff}{\r\n\"sides\": [1, -2]}"));
        assert_eq!(from_text.field.as_deref(), Some("sides[1]"));
        assert_eq!(from_text.position.map(|position| position.line), Some(2));
        let from_value = error(from_value(json!({ "sides": [1, -2] })));
        assert_eq!((from_value.field, from_value.position), (from_text.field, None));
        assert_eq!(from_value.message, from_text.message);
    }

    #[test]
    fn a_fraction_where_a_count_belongs_is_told_what_the_field_takes() {
        assert_eq!(
            error(from_value(json!({ "sides": [1.5] }))).message,
            "Bad: sides[0]: invalid value `1.5`, since it takes a whole number from 0 to 4294967295."
        );
    }

    #[test]
    fn a_misspelt_key_is_refused_by_name() {
        let error = error(from_value(json!({ "side": [] })));
        assert_eq!(error.field.as_deref(), Some("side"));
        assert!(error.message.ends_with("unknown field `side`. Use sides."), "{error}");
    }

    #[test]
    fn broken_syntax_names_its_line() {
        let error = error(from_text("{\n\"sides\": [1,]}"));
        assert!(error.message.contains("at line 2"), "{error}");
    }
}
