//! Decodes an object as the API server would: a null is the same as no field.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::meta::Labels;

/// An object that memgap can't read. It costs only itself.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Undecodable {
    pub namespace: String,
    pub name: String,
    pub labels: Labels,
    /// As in `spec.metrics[0].external`, or `.` for the object as a whole.
    pub field: String,
    pub cause: String,
}

/// Building a tree costs several times the CPU and the memory, so only text that can't be read directly gets one.
pub fn from_slice<T: DeserializeOwned>(json: &[u8]) -> Result<T, Box<Undecodable>> {
    if let Ok(object) = serde_json::from_slice(json) {
        return Ok(object);
    }
    match serde_json::from_slice(json) {
        Ok(tree) => from_value(tree),
        Err(error) => Err(undecodable(&Value::Null, ".".to_owned(), &error)),
    }
}

pub fn from_value<T: DeserializeOwned>(mut tree: Value) -> Result<T, Box<Undecodable>> {
    drop_nulls(&mut tree);
    serde_path_to_error::deserialize(&tree)
        .map_err(|error| undecodable(&tree, error.path().to_string(), error.inner()))
}

/// Go writes a null for many an empty field, and in YAML `resources:` with nothing after it is one.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// The string at a JSON pointer, or an empty one.
pub fn text_at(tree: &Value, pointer: &str) -> String {
    let text = tree.pointer(pointer).and_then(Value::as_str);
    text.unwrap_or_default().to_owned()
}

fn undecodable(tree: &Value, field: String, cause: &serde_json::Error) -> Box<Undecodable> {
    let labels = tree["metadata"]["labels"].clone();
    let cause = without_program_settings(&field, cause.to_string());
    Box::new(Undecodable {
        namespace: text_at(tree, "/metadata/namespace"),
        name: text_at(tree, "/metadata/name"),
        labels: serde_json::from_value(labels).unwrap_or_default(),
        field,
        cause,
    })
}

/// serde quotes the value that it can't use, and a variable or an argument may be a password.
fn without_program_settings(field: &str, cause: String) -> String {
    let mut keys = field.split(['.', '[']);
    let is_setting = keys.any(|key| ["env", "args", "command"].contains(&key));
    match cause.rsplit_once(", expected ") {
        Some((_, expected)) if is_setting => format!("expected {expected}"),
        _ => cause,
    }
}

/// The field and what is wrong with it. The caller names the object.
impl fmt::Display for Undecodable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.field == "." {
            return f.write_str(&self.cause);
        }
        write!(f, "{}: {}", self.field, self.cause)
    }
}
