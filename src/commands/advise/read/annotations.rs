//! A workload's own bounds.

use serde_json::Value;

use crate::commands::advise::sizing::bound::{
    ADVISE, MAX_LIMIT, MAX_REQUEST, MIN_REQUEST, OptOut, OwnBounds,
};
use crate::model::quantity::Quantity;
use crate::model::units::Bytes;

/// The pod template's annotations count too, since many charts let you set only those.
pub fn own_bounds(object: &Value, template: &Value) -> Result<OwnBounds, OptOut> {
    let text = |key: &str| {
        let mut values = [object, template]
            .into_iter()
            .map(|each| &each["metadata"]["annotations"][key]);
        Some(match values.find(|value| !value.is_null())? {
            Value::String(text) => text.trim().to_owned(),
            unquoted => unquoted.to_string(),
        })
    };
    if let Some(text) = text(ADVISE) {
        match text.to_lowercase().as_str() {
            "on" | "true" => {}
            "off" | "false" => return Err(OptOut::Off),
            _ => {
                return Err(OptOut::Unreadable {
                    annotation: ADVISE,
                    text,
                });
            }
        }
    }
    let amount = |annotation| {
        text(annotation)
            .map(|text| amount(annotation, text))
            .transpose()
    };
    let bounds = OwnBounds {
        min_request: amount(MIN_REQUEST)?,
        max_request: amount(MAX_REQUEST)?,
        max_limit: amount(MAX_LIMIT)?,
    };
    if bounds.max_request.is_some() && bounds.min_request > bounds.max_request {
        return Err(OptOut::MinAboveMax);
    }
    Ok(bounds)
}

fn amount(annotation: &'static str, text: String) -> Result<Bytes, OptOut> {
    match Quantity::parse_memory(&text).map(Quantity::bytes) {
        Ok(bytes) if bytes.0 > 0 => Ok(bytes),
        _ => Err(OptOut::Unreadable { annotation, text }),
    }
}
