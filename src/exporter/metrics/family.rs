//! A metric family as one row of a table: its name, its help and how to get its samples.

use std::borrow::Borrow;
use std::fmt;

use prometheus_client::encoding::{
    DescriptorEncoder, EncodeLabel, EncodeLabelSet, LabelSetEncoder, NoLabelSet,
};
use prometheus_client::metrics::MetricType;

use crate::model::units::Bytes;

/// Families about a `T`. Names are without `_total` and `_info`, which the encoder adds.
pub struct Family<T> {
    pub name: &'static str,
    pub kind: MetricType,
    pub help: &'static str,
    samples: Samples<T>,
}

type Samples<T> = fn(&T, &mut Sink<'_>) -> fmt::Result;
pub type Label<'a> = (&'static str, &'a str);

pub const fn gauge<T>(name: &'static str, help: &'static str, samples: Samples<T>) -> Family<T> {
    Family {
        name,
        kind: MetricType::Gauge,
        help,
        samples,
    }
}

pub const fn counter<T>(name: &'static str, help: &'static str, samples: Samples<T>) -> Family<T> {
    Family {
        name,
        kind: MetricType::Counter,
        help,
        samples,
    }
}

pub const fn info<T>(name: &'static str, help: &'static str, samples: Samples<T>) -> Family<T> {
    Family {
        name,
        kind: MetricType::Info,
        help,
        samples,
    }
}

#[derive(Clone, Copy)]
pub enum Value {
    Whole(i64),
    Real(f64),
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Whole(value)
    }
}

impl From<i32> for Value {
    fn from(value: i32) -> Self {
        Self::Whole(value.into())
    }
}

impl From<u64> for Value {
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or(Self::Real(value as f64), Self::Whole)
    }
}

impl From<Bytes> for Value {
    fn from(value: Bytes) -> Self {
        value.0.into()
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Whole(value.into())
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::Real(value)
    }
}

/// Takes the samples of one family for one subject.
pub struct Sink<'a>(&'a mut dyn FnMut(&[Label<'_>], Value) -> fmt::Result);

impl Sink<'_> {
    /// None is no sample.
    pub fn put(&mut self, value: Option<impl Into<Value>>) -> fmt::Result {
        self.put_with(&[], value)
    }

    pub fn put_with(
        &mut self,
        labels: &[Label<'_>],
        value: Option<impl Into<Value>>,
    ) -> fmt::Result {
        value.map_or(Ok(()), |value| self.0(labels, value.into()))
    }
}

/// Writes each family for all subjects, which come with their labels. A family with no sample is left out whole.
pub fn encode<'a, T, S: Borrow<T>, const N: usize>(
    encoder: &mut DescriptorEncoder<'_>,
    families: &[Family<T>],
    subjects: impl Iterator<Item = ([Label<'a>; N], S)> + Clone,
) -> fmt::Result {
    for family in families {
        let has_sample = |(_, subject): (_, S)| {
            (family.samples)(subject.borrow(), &mut Sink(&mut |_, _| Err(fmt::Error))).is_err()
        };
        if !subjects.clone().any(has_sample) {
            continue;
        }
        let mut family_encoder =
            encoder.encode_descriptor(family.name, family.help, None, family.kind)?;
        for (common, subject) in subjects.clone() {
            let mut write = |own: &[Label<'_>], value: Value| {
                let labels = Labels {
                    common: &common,
                    own,
                };
                if matches!(family.kind, MetricType::Info) {
                    return family_encoder.encode_info(&labels);
                }
                let mut sample = family_encoder.encode_family(&labels)?;
                match (family.kind, value) {
                    (MetricType::Counter, Value::Whole(count)) => {
                        sample.encode_counter::<NoLabelSet, _, u64>(&count.unsigned_abs(), None)
                    }
                    (MetricType::Counter, Value::Real(count)) => {
                        sample.encode_counter::<NoLabelSet, _, u64>(&count, None)
                    }
                    (_, Value::Whole(value)) => sample.encode_gauge(&value),
                    (_, Value::Real(value)) => sample.encode_gauge(&value),
                }
            };
            (family.samples)(subject.borrow(), &mut Sink(&mut write))?;
        }
    }
    Ok(())
}

/// To Prometheus an empty label is the same as none, so it isn't written.
struct Labels<'a> {
    common: &'a [Label<'a>],
    own: &'a [Label<'a>],
}

impl EncodeLabelSet for Labels<'_> {
    fn encode(&self, encoder: &mut LabelSetEncoder<'_>) -> fmt::Result {
        let mut labels = self
            .common
            .iter()
            .chain(self.own)
            .filter(|(_, value)| !value.is_empty());
        labels.try_for_each(|label| EncodeLabel::encode(label, encoder.encode_label()))
    }
}
