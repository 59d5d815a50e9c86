//! The query API's replies. What is decoded has the same limit as the text, since a short row can take much memory.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};

use super::error::Failure;
use crate::model::series::{Sample, Series};
use crate::model::series_labels::SeriesLabels;
use crate::sources::http::excerpt;

pub const MAX_REPLY_BYTES: usize = 256 << 20;
/// About what a series takes before its samples and its labels, with its place in a table.
const SERIES_BYTES: usize = 640;
/// The same for a label, before its text.
const LABEL_BYTES: usize = 128;
/// Most series have only a few samples, or else a day of them in steps of 5 minutes.
const FEW_ITEMS: usize = 8;
const SAMPLES_IN_A_DAY: usize = 288;
const PAST_THE_LIMIT: &str = "its series would take more than the limit of 256 MiB";

pub struct Answer {
    pub series: Vec<Series>,
    pub warnings: Vec<String>,
    pub is_partial: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    status: String,
    data: Option<Data>,
    warnings: Option<Bounded<String>>,
    /// From a VictoriaMetrics cluster.
    is_partial: Option<bool>,
}

#[derive(Deserialize)]
struct Data {
    result: Option<Bounded<Row>>,
}

/// A vector's row has `value`, and a matrix's has `values`.
#[derive(Deserialize)]
struct Row {
    metric: Option<BoundedLabels>,
    value: Option<Point>,
    values: Option<Bounded<Point>>,
}

#[derive(Deserialize)]
struct Point(f64, Number);

/// Written as a string, so that it can be `NaN` or `+Inf`.
struct Number(f64);

/// What is kept of a list's items.
struct Bounded<T: Item>(Vec<T::Kept>);

struct BoundedLabels(SeriesLabels);

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

trait Item {
    type Kept;

    /// With the bytes that it takes.
    fn keep(self) -> Option<(Self::Kept, usize)>;
}

/// None if the store says that the query failed.
pub fn answer(body: &[u8]) -> Result<Option<Answer>, Failure> {
    // Checked as a whole, or serde would check each sample's text by itself.
    let text = str::from_utf8(body).map_err(|error| Failure::NotPrometheus(error.to_string()))?;
    let reply: Reply = serde_json::from_str(text).map_err(|error| match error.to_string() {
        text if text.starts_with(PAST_THE_LIMIT) => Failure::TooLarge(PAST_THE_LIMIT.to_owned()),
        text => Failure::NotPrometheus(excerpt(&text)),
    })?;
    if reply.status != "success" {
        return Ok(None);
    }
    let no_data = || Failure::NotPrometheus("missing field `data`".to_owned());
    let rows = reply.data.ok_or_else(no_data)?.result;
    Ok(Some(Answer {
        series: rows.map(|rows| rows.0).unwrap_or_default(),
        warnings: reply.warnings.map(|all| all.0).unwrap_or_default(),
        is_partial: reply.is_partial == Some(true),
    }))
}

impl Item for Row {
    type Kept = Series;

    fn keep(self) -> Option<(Series, usize)> {
        let mut samples = self.values.map(|values| values.0).unwrap_or_default();
        samples.extend(self.value.and_then(Point::keep).map(|(sample, _)| sample));
        samples.first()?;
        samples.shrink_to_fit();
        let labels = self.metric.map(|labels| labels.0).unwrap_or_default();
        let label_bytes: usize = labels.iter().map(|(a, b)| label_bytes(a, b)).sum();
        let bytes = SERIES_BYTES + label_bytes + size_of_val(samples.as_slice());
        Some((Series { labels, samples }, bytes))
    }
}

impl Item for Point {
    type Kept = Sample;

    /// What isn't a number is a gap.
    fn keep(self) -> Option<(Sample, usize)> {
        /// The year 9999, so that no arithmetic on times can overflow.
        const LATEST_SECONDS: f64 = 2.5e11;

        let Self(seconds, Number(value)) = self;
        if !value.is_finite() || seconds.abs() > LATEST_SECONDS {
            return None;
        }
        let millis = (seconds * 1000.0).round() as i64;
        Some((Sample { millis, value }, size_of::<Sample>()))
    }
}

impl Item for String {
    type Kept = Self;

    fn keep(self) -> Option<(Self, usize)> {
        let bytes = label_bytes("", &self);
        Some((self, bytes))
    }
}

fn label_bytes(name: &str, value: &str) -> usize {
    LABEL_BYTES + name.len() + value.len()
}

fn spend<E: de::Error>(spent: &mut usize, bytes: usize) -> Result<(), E> {
    *spent += bytes;
    if *spent > MAX_REPLY_BYTES {
        return Err(E::custom(PAST_THE_LIMIT));
    }
    Ok(())
}

struct VisitorOf<T>(PhantomData<T>);

impl<'de, T: Item + Deserialize<'de>> Deserialize<'de> for Bounded<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(VisitorOf::<Self>(PhantomData))
    }
}

impl<'de, T: Item + Deserialize<'de>> Visitor<'de> for VisitorOf<Bounded<T>> {
    type Value = Bounded<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Bounded<T>, A::Error> {
        let (mut all, mut spent) = (Vec::new(), 0);
        while let Some(item) = items.next_element::<T>()? {
            if let Some((kept, bytes)) = item.keep() {
                spend(&mut spent, bytes)?;
                // Growing a list step by step costs more than filling it.
                if all.len() == FEW_ITEMS {
                    all.reserve(SAMPLES_IN_A_DAY);
                }
                all.push(kept);
            }
        }
        Ok(Bounded(all))
    }
}

impl<'de> Deserialize<'de> for BoundedLabels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(VisitorOf::<Self>(PhantomData))
    }
}

impl<'de> Visitor<'de> for VisitorOf<BoundedLabels> {
    type Value = BoundedLabels;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("labels")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<BoundedLabels, A::Error> {
        let (mut labels, mut spent) = (Vec::with_capacity(FEW_ITEMS), 0);
        while let Some((Text(name), Text(value))) = entries.next_entry()? {
            spend(&mut spent, label_bytes(&name, &value))?;
            labels.push((name, value));
        }
        Ok(BoundedLabels(labels.into_iter().collect()))
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(VisitorOf::<Self>(PhantomData))
    }
}

impl Visitor<'_> for VisitorOf<Number> {
    type Value = Number;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number in a string")
    }

    /// Nearly all are whole, and those are much quicker to read than decimals.
    fn visit_str<E: de::Error>(self, text: &str) -> Result<Number, E> {
        match text.parse::<i64>() {
            Ok(whole) => Ok(Number(whole as f64)),
            Err(_) => text.parse().map(Number).map_err(E::custom),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn with_rows(rows: &str) -> Result<Option<Answer>, Failure> {
        answer(format!(r#"{{"status":"success","data":{{"result":[{rows}]}}}}"#).as_bytes())
    }

    #[test]
    fn what_is_not_a_number_is_a_gap() {
        let rows = r#"{"metric":{"pod":"a"},"values":[[1.001,"5"],[2,"NaN"],[3,"+Inf"],[4,"1e3"]]},
            {"metric":{"pod":"b"},"values":[[1,"NaN"]]}, {}"#;
        let series = with_rows(rows).unwrap().unwrap().series;
        let expected =
            [(1001, 5.0), (4000, 1000.0)].map(|(millis, value)| Sample { millis, value });
        assert_eq!(series.len(), 1);
        assert_eq!(series[0].samples, expected);
    }

    #[test]
    fn spaces_escapes_nulls_and_unknown_fields_change_nothing() {
        let plain = r#"{"metric":{"a":"b"},"values":[[1,"1e+3"],[2,"7"]]}"#;
        let written = r#" { "histograms" : [[1, {"count": "]"}]], "value" : null,
            "values" : [ [ 1.0 , "1E\u002B3" ] , [ 2 , "7" ] ], "metric" : { "a" : "\u0062" } } "#;
        let [plain, written] =
            [plain, written].map(|rows| with_rows(rows).unwrap().unwrap().series);
        assert_eq!(plain[0].samples.len(), 2);
        assert_eq!(plain, written);
    }

    #[test]
    fn a_reply_that_is_cut_short_or_goes_on_is_refused() {
        let whole = br#"{"status":"success","data":{"result":[{"metric":{"a":"b"},"values":[[1,"2"],[3.5,"4.5"]]}]}}"#;
        assert!(answer(whole).is_ok());
        for length in 0..whole.len() {
            assert!(answer(&whole[..length]).is_err(), "{length}");
        }
        assert!(answer(&[whole, &b"}"[..]].concat()).is_err());
        for point in [
            r#"[,"1"]"#,
            r#"[1,""]"#,
            "[1,2]",
            r#"[1,"2",3]"#,
            r#"[1,"2x"]"#,
        ] {
            assert!(
                with_rows(&format!(r#"{{"value":{point}}}"#)).is_err(),
                "{point}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_properties())]

        #[test]
        fn a_sample_comes_back_as_it_was_written(
            millis in 0..4_000_000_000_000_i64,
            value in prop_oneof![prop::num::f64::NORMAL, (0..64, any::<u64>()).prop_map(|(by, n)| (n >> by) as f64)],
        ) {
            let row = json!({"value": [millis as f64 / 1000.0, value.to_string()]});
            for text in [format!("{row}"), format!("{row:#}")] {
                let series = with_rows(&text).unwrap().unwrap().series;
                prop_assert_eq!(&series[0].samples, &[Sample { millis, value }]);
            }
        }
    }

    #[test]
    fn a_short_reply_whose_series_would_pass_the_limit_is_too_large() {
        let rows = [r#"{"value":[1,"1"]}"#].repeat(MAX_REPLY_BYTES / SERIES_BYTES);
        let failure = with_rows(&rows.join(",")).err();
        assert_eq!(failure, Some(Failure::TooLarge(PAST_THE_LIMIT.to_owned())));
    }
}
