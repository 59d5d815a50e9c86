//! The query API's replies. What is decoded has the same limit as the text, since a short row can take much memory.

use serde::de::IgnoredAny;

use super::error::Failure;
use super::json::{Json, Read, unexpected};
use crate::model::series::{Sample, Series};

pub const MAX_REPLY_BYTES: usize = 256 << 20;
/// About what a series takes before its samples and its labels, with its place in a table.
const SERIES_BYTES: usize = 640;
/// The same for a label, before its text.
const LABEL_BYTES: usize = 128;
const USUAL_LABELS: usize = 16;
const PAST_THE_LIMIT: &str = "its series would take more than the limit of 256 MiB";

/// The year 9999, so that no arithmetic on times can overflow.
const LATEST_SECONDS: f64 = 2.5e11;

#[derive(Default)]
pub struct Answer {
    pub series: Vec<Series>,
    pub warnings: Vec<String>,
    pub is_partial: bool,
}

#[derive(Default)]
struct Decoder {
    answer: Answer,
    /// The bytes that it takes.
    spent: usize,
}

/// None if the store says that the query failed.
pub fn answer(body: &[u8]) -> Result<Option<Answer>, Failure> {
    let (mut json, mut decoder) = (Json(body), Decoder::default());
    let (mut status, mut has_data) = (None::<String>, false);
    json.object(|json, key| {
        match &*key {
            _ if json.skips_null() => {}
            "status" => status = Some(json.value()?),
            "data" => {
                has_data = true;
                decoder.data(json)?;
            }
            "warnings" => json.list(|json| decoder.warning(json))?,
            // From a VictoriaMetrics cluster.
            "isPartial" => decoder.answer.is_partial = json.value()?,
            _ => skip(json)?,
        }
        Ok(())
    })?;
    json.end()?;
    match status.as_deref() {
        Some("success") if has_data => Ok(Some(decoder.answer)),
        Some("success") => Err(unexpected("the field `data`")),
        Some(_) => Ok(None),
        None => Err(unexpected("the field `status`")),
    }
}

impl Decoder {
    fn data(&mut self, json: &mut Json<'_>) -> Read {
        json.object(|json, key| match &*key {
            "result" => json.list(|json| self.row(json)),
            _ => skip(json),
        })
    }

    /// A vector's row has `value`, and a matrix's has `values`.
    fn row(&mut self, json: &mut Json<'_>) -> Read {
        let (mut series, spent_before) = (Series::default(), self.spent);
        json.object(|json, key| match &*key {
            _ if json.skips_null() => Ok(()),
            "metric" => self.labels(json, &mut series),
            "value" => self.sample(json, &mut series),
            "values" => json.list(|json| self.sample(json, &mut series)),
            _ => skip(json),
        })?;
        if series.samples.is_empty() {
            self.spent = spent_before;
            return Ok(());
        }
        series.samples.shrink_to_fit();
        self.answer.series.push(series);
        self.spend(SERIES_BYTES)
    }

    fn labels(&mut self, json: &mut Json<'_>, series: &mut Series) -> Read {
        let mut labels = Vec::with_capacity(USUAL_LABELS);
        json.object(|json, name| {
            let value = json.text()?;
            self.spend(LABEL_BYTES + name.len() + value.len())?;
            labels.push((name, value));
            Ok(())
        })?;
        series.labels = labels.into_iter().collect();
        Ok(())
    }

    /// What isn't a number is a gap.
    fn sample(&mut self, json: &mut Json<'_>, series: &mut Series) -> Read {
        let (seconds, value) = json.point()?;
        if value.is_finite() && seconds.abs() <= LATEST_SECONDS {
            self.spend(size_of::<Sample>())?;
            let millis = (seconds * 1000.0).round() as i64;
            series.samples.push(Sample { millis, value });
        }
        Ok(())
    }

    fn warning(&mut self, json: &mut Json<'_>) -> Read {
        let text: String = json.value()?;
        self.spend(LABEL_BYTES + text.len())?;
        self.answer.warnings.push(text);
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Read {
        self.spent += bytes;
        if self.spent > MAX_REPLY_BYTES {
            return Err(Failure::TooLarge(PAST_THE_LIMIT.to_owned()));
        }
        Ok(())
    }
}

fn skip(json: &mut Json<'_>) -> Read {
    json.value().map(|IgnoredAny| ())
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
