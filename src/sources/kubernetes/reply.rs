//! Reads a reply as it arrives, so that a list of any length costs the memory of one object.

use std::sync::Arc;

use http_body_util::BodyExt;
use kube::client::Body;
use kube::core::ListMeta;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::decode::{self, Undecodable};
use super::error::{ApiError, Cause, Request};

/// Of one object, one event, or a reply that is read whole. The usage of 150,000 pods is about 80 MiB.
const MAX_HELD_BYTES: usize = 256 << 20;
/// Several pods, so that few are cut in two and parsed twice.
const READ_AHEAD_BYTES: usize = 64 << 10;

pub struct Reply {
    request: Arc<Request>,
    body: Body,
    buffer: Vec<u8>,
    /// How much of the buffer has been used.
    position: usize,
}

impl Reply {
    pub fn new(request: Arc<Request>, body: Body) -> Self {
        Self {
            request,
            body,
            buffer: Vec::new(),
            position: 0,
        }
    }

    pub fn request(&self) -> &Arc<Request> {
        &self.request
    }

    pub async fn whole(mut self) -> Result<Vec<u8>, ApiError> {
        while self.receive().await? {}
        Ok(self.buffer)
    }

    /// The next event of a watch. None at the end.
    pub async fn line(&mut self) -> Result<Option<&[u8]>, ApiError> {
        let mut searched = 0;
        loop {
            let mut unsearched = self.unread()[searched..].iter();
            if let Some(index) = unsearched.position(|&byte| byte == b'\n') {
                return Ok(Some(self.take(searched + index + 1)));
            }
            searched = self.unread().len();
            if !self.receive().await? {
                return Ok(None);
            }
        }
    }

    /// Passes on each item of a list. Its `metadata` comes before the items, or for custom resources after them.
    pub async fn items<T: DeserializeOwned>(
        mut self,
        each: &mut impl FnMut(Result<T, Undecodable>),
    ) -> Result<ListMeta, ApiError> {
        let mut metadata = ListMeta::default();
        let mut has_items = false;
        self.expect(b'{').await?;
        while self.has_more_before(b'}').await? {
            let key: String = self.required().await?;
            self.expect(b':').await?;
            has_items |= key == "items";
            if key == "items" && self.skip(b'[').await? {
                while self.has_more_before(b']').await? {
                    each(self.value().await?.map_err(|undecodable| *undecodable));
                }
            } else if key == "metadata" {
                metadata = self.required::<Option<_>>().await?.unwrap_or_default();
            } else {
                self.required::<IgnoredAny>().await?;
            }
        }
        if !has_items {
            return Err(self.malformed("it is no list"));
        }
        // A connection is used again only once its reply has been read to the end.
        self.whole().await?;
        Ok(metadata)
    }

    /// The inner error is that of a value that is JSON, but no `T`.
    async fn value<T: DeserializeOwned>(
        &mut self,
    ) -> Result<Result<T, Box<Undecodable>>, ApiError> {
        loop {
            if let Ok((value, length)) = first_value(self.unread()) {
                self.position += length;
                return Ok(Ok(value));
            }
            let error = match first_value::<IgnoredAny>(self.unread()) {
                Ok((_, length)) => return Ok(decode::from_slice(self.take(length))),
                Err(error) => error,
            };
            // A number that is cut short gives a syntax error, so any error may only mean that more is needed.
            if !self.read_ahead().await? {
                return Err(self.malformed(error));
            }
        }
    }

    async fn required<T: DeserializeOwned>(&mut self) -> Result<T, ApiError> {
        let value = self.value().await?;
        value.map_err(|undecodable| self.malformed(undecodable.cause))
    }

    async fn has_more_before(&mut self, closing: u8) -> Result<bool, ApiError> {
        self.skip(b',').await?;
        Ok(!self.skip(closing).await?)
    }

    async fn expect(&mut self, punctuation: u8) -> Result<(), ApiError> {
        if self.skip(punctuation).await? {
            return Ok(());
        }
        Err(self.malformed("it is not JSON"))
    }

    /// Skips white space, and then `punctuation` if it comes next.
    async fn skip(&mut self, punctuation: u8) -> Result<bool, ApiError> {
        loop {
            self.position = self.buffer.len() - self.unread().trim_ascii_start().len();
            if let Some(&next) = self.unread().first() {
                self.position += usize::from(next == punctuation);
                return Ok(next == punctuation);
            }
            if !self.read_ahead().await? {
                return Err(self.malformed("it ends early"));
            }
        }
    }

    /// At least doubles what is unread, so that a large object is parsed only a few times. False at the end.
    async fn read_ahead(&mut self) -> Result<bool, ApiError> {
        let before = self.unread().len();
        let wanted = READ_AHEAD_BYTES.max(2 * before);
        while self.unread().len() < wanted && self.receive().await? {}
        Ok(self.unread().len() > before)
    }

    /// Adds the next piece of the body to the buffer. False at the end.
    async fn receive(&mut self) -> Result<bool, ApiError> {
        let Some(frame) = self.body.frame().await else {
            return Ok(false);
        };
        let frame = frame.map_err(|error| self.request.failed_in_client(&error))?;
        self.buffer.drain(..self.position);
        self.position = 0;
        if let Some(data) = frame.data_ref() {
            self.buffer.extend_from_slice(data);
        }
        if self.buffer.len() > MAX_HELD_BYTES {
            let limit = MAX_HELD_BYTES >> 20;
            return Err(self.malformed(format!("it is past the limit of {limit} MiB")));
        }
        Ok(true)
    }

    fn unread(&self) -> &[u8] {
        &self.buffer[self.position..]
    }

    fn take(&mut self, length: usize) -> &[u8] {
        self.position += length;
        &self.buffer[self.position - length..self.position]
    }

    fn malformed(&self, detail: impl ToString) -> ApiError {
        self.request.failed(Cause::Undecodable, detail)
    }
}

/// With its length.
fn first_value<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_slice(json).into_iter();
    match values.next() {
        Some(value) => Ok((value?, values.byte_offset())),
        None => Err(serde::de::Error::custom("it ends early")),
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use serde::Deserialize;
    use serde_json::json;

    use super::super::error::Requested;
    use super::*;

    #[derive(Debug, Deserialize, PartialEq)]
    struct Item {
        #[serde(default)]
        count: i32,
    }

    type Items = Vec<Result<i32, String>>;

    /// Each item's count, or the name of one that can't be decoded.
    fn read(text: &str) -> Result<(Items, ListMeta), ApiError> {
        let request = Request {
            verb: "list".to_owned(),
            subject: Requested::Path("/items".to_owned()),
            server: Arc::default(),
        };
        let reply = Reply::new(Arc::new(request), Body::from(text.as_bytes().to_vec()));
        let mut items = Vec::new();
        let mut keep = |item: Result<Item, Undecodable>| {
            items.push(item.map(|item| item.count).map_err(|bad| bad.name));
        };
        let metadata = reply.items(&mut keep).now_or_never().unwrap()?;
        Ok((items, metadata))
    }

    #[test]
    fn a_null_is_no_field_and_a_bad_item_costs_only_itself() {
        let list = json!({
            "items": [{"count": 1}, {"count": null}, {"count": "x", "metadata": {"name": "bad"}}, {"count": 4}],
            "metadata": {"resourceVersion": "7"},
        });
        for text in [list.to_string(), format!("{list:#}\n")] {
            let (items, metadata) = read(&text).unwrap();
            assert_eq!(items, [Ok(1), Ok(0), Err("bad".to_owned()), Ok(4)]);
            assert_eq!(metadata.resource_version.unwrap(), "7");
        }
    }

    #[test]
    fn items_may_be_null_but_must_be_there() {
        assert_eq!(read(r#"{"metadata":null,"items":null}"#).unwrap().0, []);
        for text in [
            "",
            "{}",
            "<html>",
            r#"{"items":[{}"#,
            r#"{"items":[{"a":}]}"#,
        ] {
            assert_eq!(read(text).unwrap_err().cause, Cause::Undecodable, "{text}");
        }
    }
}
