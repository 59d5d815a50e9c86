//! Steps through a reply's JSON, and leaves all but its lists, numbers and plain strings to serde.
//!
//! A reply is nearly all samples, and through serde alone they took half the time of `advise`.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

use super::error::Failure;
use crate::sources::http::excerpt;

/// Any whole number of so many digits is exact as an `f64`.
const EXACT_DIGITS: usize = 15;

/// The text that is left.
pub struct Json<'a>(pub &'a [u8]);

pub type Read<T = ()> = Result<T, Failure>;

impl<'a> Json<'a> {
    pub fn value<T: DeserializeOwned>(&mut self) -> Read<T> {
        let mut values = serde_json::Deserializer::from_slice(self.0).into_iter();
        let value = values.next().ok_or_else(|| unexpected("a value"))?;
        self.0 = &self.0[values.byte_offset()..];
        value.map_err(|error| Failure::NotPrometheus(excerpt(&error.to_string())))
    }

    pub fn text(&mut self) -> Read<Cow<'a, str>> {
        if let [b'"', rest @ ..] = self.0
            && let Some(end) = rest
                .iter()
                .position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))
            && let (Ok(plain), b'"') = (str::from_utf8(&rest[..end]), rest[end])
        {
            self.0 = &rest[end + 1..];
            return Ok(Cow::Borrowed(plain));
        }
        self.value().map(Cow::Owned)
    }

    /// `read` gets each key, and must read its value. Null is as an empty one.
    pub fn object(&mut self, mut read: impl FnMut(&mut Self, Cow<'a, str>) -> Read) -> Read {
        self.items([b'{', b'}'], |json| {
            let key = json.text()?;
            json.expect(b':')?;
            read(json, key)
        })
    }

    /// `read` must read one item. Null is as an empty one.
    pub fn list(&mut self, read: impl FnMut(&mut Self) -> Read) -> Read {
        self.items([b'[', b']'], read)
    }

    fn items(&mut self, [open, close]: [u8; 2], mut read: impl FnMut(&mut Self) -> Read) -> Read {
        if self.skips_null() {
            return Ok(());
        }
        self.expect(open)?;
        if self.skips(close) {
            return Ok(());
        }
        read(self)?;
        while self.skips(b',') {
            read(self)?;
        }
        self.expect(close)
    }

    /// A time in seconds, and a value. That is written as a string, so that it can be `NaN` or `+Inf`.
    pub fn point(&mut self) -> Read<(f64, f64)> {
        self.expect(b'[')?;
        let seconds = match self.plain_number(b',') {
            Some(seconds) => seconds,
            None => {
                let seconds = self.value()?;
                self.expect(b',')?;
                seconds
            }
        };
        let before = self.0;
        let value = match self.skips(b'"').then(|| self.plain_number(b'"')).flatten() {
            Some(value) => value,
            None => {
                self.0 = before;
                self.text()?
                    .parse()
                    .map_err(|_| unexpected("a number in a string"))?
            }
        };
        self.expect(b']')?;
        Ok((seconds, value))
    }

    /// Reads up to and past `end`, unless there are spaces or escapes on the way.
    fn plain_number(&mut self, end: u8) -> Option<f64> {
        let (mut digits, mut whole) = (0, 0_i64);
        while let Some(digit @ b'0'..=b'9') = self.0.get(digits)
            && digits < EXACT_DIGITS
        {
            whole = whole * 10 + i64::from(digit - b'0');
            digits += 1;
        }
        let length = digits + self.0[digits..].iter().position(|&byte| byte == end)?;
        let number = match length {
            1.. if length == digits => whole as f64,
            _ => str::from_utf8(&self.0[..length]).ok()?.parse().ok()?,
        };
        self.0 = &self.0[length + 1..];
        Some(number)
    }

    pub fn skips_null(&mut self) -> bool {
        let after = self.0.trim_ascii_start().strip_prefix(b"null");
        after.map(|after| self.0 = after).is_some()
    }

    pub fn end(self) -> Read {
        match self.0.trim_ascii_start() {
            [] => Ok(()),
            _ => Err(unexpected("its end")),
        }
    }

    fn skips(&mut self, byte: u8) -> bool {
        match self.0.trim_ascii_start() {
            [first, rest @ ..] if *first == byte => {
                self.0 = rest;
                true
            }
            _ => false,
        }
    }

    fn expect(&mut self, byte: u8) -> Read {
        match self.skips(byte) {
            true => Ok(()),
            false => Err(unexpected(&format!("`{}`", char::from(byte)))),
        }
    }
}

pub fn unexpected(wanted: &str) -> Failure {
    Failure::NotPrometheus(format!("expected {wanted}"))
}
