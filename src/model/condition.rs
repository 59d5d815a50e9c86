//! An entry of `status.conditions`, which pods, nodes and HPAs all have.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    /// None for Unknown.
    #[serde(deserialize_with = "truth")]
    pub status: Option<bool>,
    pub reason: String,
    pub message: String,
    pub last_transition_time: Option<Timestamp>,
}

impl Condition {
    pub fn is_true(&self) -> bool {
        self.status == Some(true)
    }
}

/// YAML reads an unquoted True as a boolean.
fn truth<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<bool>, D::Error> {
    Ok(match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::Bool(truth) => Some(truth),
        serde_json::Value::String(text) => text.to_lowercase().parse().ok(),
        _ => None,
    })
}
