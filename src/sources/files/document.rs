//! One object of a file, and the flattening of lists into objects.

use std::fmt;
use std::sync::Arc;

use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::error::FileError;
use crate::sources::kubernetes::decode::{self, drop_nulls, text_at};

/// One object, kept as compact JSON until something asks for its kind.
pub struct Document {
    pub file: Arc<str>,
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    json: String,
}

impl Document {
    pub(super) fn new(mut object: Value) -> Self {
        drop_nulls(&mut object);
        make_whole_numbers_integers(&mut object);
        Self {
            file: Arc::default(),
            api_version: text_at(&object, "/apiVersion"),
            kind: text_at(&object, "/kind"),
            namespace: text_at(&object, "/metadata/namespace"),
            name: text_at(&object, "/metadata/name"),
            json: object.to_string(),
        }
    }

    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        decode::from_slice(self.json.as_bytes())
            .map_err(|cause| FileError::BadObject(self.file.to_string(), self.kind.clone(), cause))
    }
}

/// kubectl sends `80.0` as `80`.
fn make_whole_numbers_integers(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(make_whole_numbers_integers),
        Value::Array(items) => items.iter_mut().for_each(make_whole_numbers_integers),
        Value::Number(number) if number.is_f64() => {
            let float = number.as_f64().unwrap_or(f64::NAN);
            if float.fract() == 0.0 && float.abs() < i64::MAX as f64 {
                *number = (float as i64).into();
            }
        }
        _ => {}
    }
}

/// The objects of one JSON value or YAML document. Only one at a time is held as a tree.
#[derive(Default)]
pub struct Flattened(pub Vec<Document>);

impl<'de> Deserialize<'de> for Flattened {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Flattened {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a list of objects")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E: de::Error>(self, _: &str) -> Result<Self, E> {
        Err(E::invalid_type(de::Unexpected::Other("plain text"), &self))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(Self(documents)) = items.next_element()? {
            self.0.extend(documents);
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self, A::Error> {
        let mut object = Map::new();
        let mut items: Option<Self> = None;
        while let Some(key) = fields.next_key::<String>()? {
            if key == "items" {
                items = Some(fields.next_value()?);
            } else {
                object.insert(key, fields.next_value()?);
            }
        }
        let outer = Document::new(object.into());
        let Some(mut items) = items else {
            return Ok(Self(vec![outer]));
        };
        // The items of a list straight from the API, such as a PodList, don't name their kind.
        for item in items.0.iter_mut().filter(|item| item.kind.is_empty()) {
            item.kind = outer.kind.trim_end_matches("List").to_owned();
            item.api_version.clone_from(&outer.api_version);
        }
        Ok(items)
    }
}
