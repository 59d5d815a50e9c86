//! Both views of one container or of several, and the causes of the gap between them.

use serde::{Serialize, Serializer};

use super::figures::Part;
use super::totals::{Divisor, Totals};

/// Each is a ratio of sums.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Views {
    pub rss_request_ratio: Option<f64>,
    /// The console view.
    pub rss_limit_ratio: Option<f64>,
    pub wss_request_ratio: Option<f64>,
    pub wss_limit_ratio: Option<f64>,
    /// The HPA view.
    pub kubelet_wss_request_ratio: Option<f64>,
    pub kubelet_wss_limit_ratio: Option<f64>,
    pub limit_request_ratio: Option<f64>,
    /// The HPA view less the console view.
    pub gap_ratio: Option<f64>,
    pub non_rss_memory_ratio: Option<f64>,
    pub request_limit_skew_ratio: Option<f64>,
    pub main_cause: Option<GapCause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapCause {
    Skew,
    NonRss(Part),
}

pub const SKEW_LABEL: &str = "request_limit_skew";

impl Serialize for GapCause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(match self {
            Self::Skew => SKEW_LABEL,
            Self::NonRss(part) => part.label(),
        })
    }
}

impl From<&Totals> for Views {
    fn from(totals: &Totals) -> Self {
        let limit = totals.limit;
        let request = if totals.fails_the_hpa {
            Divisor::default()
        } else {
            totals.request
        };
        let non_rss = request.non_rss_ratio();
        let skew = difference(request.rss_ratio(), limit.rss_ratio());
        Self {
            rss_request_ratio: request.rss_ratio(),
            rss_limit_ratio: limit.rss_ratio(),
            wss_request_ratio: request.wss_ratio(),
            wss_limit_ratio: limit.wss_ratio(),
            kubelet_wss_request_ratio: request.kubelet_wss_ratio(),
            kubelet_wss_limit_ratio: limit.kubelet_wss_ratio(),
            limit_request_ratio: limit_request_ratio(limit, request),
            gap_ratio: difference(request.kubelet_wss_ratio(), limit.rss_ratio()),
            non_rss_memory_ratio: non_rss,
            request_limit_skew_ratio: skew,
            main_cause: main_cause(totals, non_rss, skew),
        }
    }
}

impl Views {
    /// What containers are ranked by: with no limit, the one cause that needs none.
    pub fn rank(&self) -> Option<f64> {
        self.gap_ratio.or(self.non_rss_memory_ratio)
    }
}

fn difference(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    Some(one? - other?)
}

fn limit_request_ratio(limit: Divisor, request: Divisor) -> Option<f64> {
    if limit.is_partial || request.is_partial {
        return None;
    }
    request.ratio(limit.bytes?.as_f64())
}

fn main_cause(totals: &Totals, non_rss: Option<f64>, skew: Option<f64>) -> Option<GapCause> {
    if let (Some(non_rss), Some(skew)) = (non_rss, skew)
        && skew.abs() > non_rss.abs()
    {
        return Some(GapCause::Skew);
    }
    largest_part(totals).map(GapCause::NonRss)
}

/// Among the parts that move the working set away from RSS in the direction in which it lies.
fn largest_part(totals: &Totals) -> Option<Part> {
    let direction = totals.used?.non_rss()?.signum();
    let parts = totals.parts.iter();
    let pushing = parts.filter(|&(_, bytes)| bytes != 0 && bytes.signum() == direction);
    let (part, _) = pushing.max_by_key(|&(_, bytes)| bytes.unsigned_abs())?;
    Some(part)
}

#[cfg(test)]
mod tests {
    use proptest::option;
    use proptest::prelude::*;

    use super::*;
    use crate::memory::figures::Figures;
    use crate::memory::figures::tests::any_figures;
    use crate::model::units::Bytes;

    fn container(rss: u64, kubelet_wss: u64, request: u64, limit: Option<u64>) -> Totals {
        let figures = Figures {
            rss_bytes: Some(Bytes(rss)),
            kubelet_wss_bytes: Bytes(kubelet_wss),
            ..Figures::default()
        };
        Totals::of(Some(&figures), Some(Bytes(request)), limit.map(Bytes))
    }

    #[test]
    fn a_group_is_a_ratio_of_sums_and_the_console_covers_those_with_a_limit() {
        let views =
            Views::from(&(container(10, 90, 100, Some(200)) + container(30, 30, 300, None)));
        assert_eq!(views.kubelet_wss_request_ratio, Some(0.3));
        assert_eq!(views.rss_limit_ratio, Some(0.05));
    }

    proptest! {
        #![proptest_config(crate::seeded_properties())]

        #[test]
        fn every_ratio_is_finite(
            figures in any_figures(),
            sizes in proptest::array::uniform2(option::of(prop_oneof![0..3_u64, any::<u64>()])),
        ) {
            let views = Views::from(&Totals::of(Some(&figures), sizes[0].map(Bytes), sizes[1].map(Bytes)));
            let ratios = [
                views.rss_request_ratio, views.rss_limit_ratio, views.wss_request_ratio, views.wss_limit_ratio,
                views.kubelet_wss_request_ratio, views.kubelet_wss_limit_ratio, views.limit_request_ratio,
                views.gap_ratio, views.non_rss_memory_ratio, views.request_limit_skew_ratio,
            ];
            prop_assert!(ratios.iter().flatten().all(|ratio| ratio.is_finite()));
        }

        /// A cause is the gap that is left when the other one is taken away from the container itself.
        #[test]
        fn each_cause_is_the_gap_of_a_container_that_has_only_that_cause(
            [rss, kubelet_wss, request, limit] in proptest::array::uniform4(1_u64 << 20..1 << 34),
        ) {
            let views = Views::from(&container(rss, kubelet_wss, request, Some(limit)));
            let gap = |totals: Totals| Views::from(&totals).gap_ratio.unwrap();
            let without_skew = gap(container(rss, kubelet_wss, request, Some(request)));
            let all_in_rss = gap(container(rss, rss, request, Some(limit)));

            prop_assert!((views.non_rss_memory_ratio.unwrap() - without_skew).abs() < 1e-9);
            prop_assert!((views.request_limit_skew_ratio.unwrap() - all_in_rss).abs() < 1e-9);
            prop_assert!((views.gap_ratio.unwrap() - without_skew - all_in_rss).abs() < 1e-9);
        }
    }
}
