//! A part of `recordings/history`, built into the binary. `recordings/history/make-demo` writes it.

use std::io::{self, Read};

use flate2::read::GzDecoder;
use serde::Deserialize;

use super::fetch::{Recorded, Resolution};
use super::join::join;
use super::listing::{self, Listed};
use super::metrics;
use super::owners::Owners;
use crate::model::history::History;
use crate::model::meta::Labels;
use crate::model::series::{Sample, Series, Window};

const PACKED: &[u8] = include_bytes!("../../../recordings/history/demo.json.gz");

pub struct Demo {
    pub window: Window,
    /// The HPAs and their Deployments, as a JSON list.
    pub objects: String,
    all: Vec<Series>,
}

#[derive(Deserialize)]
struct Packed {
    start: i64,
    end: i64,
    objects: String,
    series: Vec<PackedSeries>,
}

/// Each time and each value is the difference from the one before, in whole seconds and whole units.
#[derive(Deserialize)]
struct PackedSeries {
    labels: Labels,
    unit: f64,
    times: Vec<i64>,
    values: Vec<i64>,
}

impl Demo {
    pub fn unpack() -> io::Result<Self> {
        let packed = read()?;
        Ok(Self {
            window: Window::from_millis(packed.start * 1000, packed.end * 1000),
            objects: packed.objects,
            all: packed
                .series
                .into_iter()
                .map(PackedSeries::unpack)
                .collect(),
        })
    }

    /// With every sample as it was scraped.
    pub fn series(&self, metric: &str) -> Vec<Series> {
        let named = self
            .all
            .iter()
            .filter(|series| series.label("__name__") == metric);
        named.cloned().collect()
    }

    pub fn list(&self) -> Vec<Listed> {
        listing::from_series(
            &self.series(metrics::HPA_MAX),
            &self.series(metrics::HPA_INFO),
        )
    }

    pub fn owners(&self) -> Owners {
        Owners::from_series(
            &self.series(metrics::POD_OWNER),
            &self.series(metrics::REPLICASET_OWNER),
            &[],
        )
    }

    pub fn load(&self, hpas: &[Listed], window: Window) -> Vec<History> {
        let mut recorded = Recorded::default();
        for series in &self.all {
            recorded.add(series.label("__name__"), series.clone());
        }
        let (owners, grid) = (self.owners(), Resolution::Raw.grid(window));
        hpas.iter()
            .map(|hpa| join(hpa, &owners, &recorded, grid, window.end))
            .collect()
    }
}

fn read() -> io::Result<Packed> {
    let mut json = Vec::new();
    GzDecoder::new(PACKED).read_to_end(&mut json)?;
    Ok(serde_json::from_slice(&json)?)
}

impl PackedSeries {
    fn unpack(self) -> Series {
        let (mut second, mut units) = (0, 0);
        let mut samples = Vec::new();
        for (time, value) in self.times.into_iter().zip(self.values) {
            second += time;
            units += value;
            samples.push(Sample {
                millis: second * 1000,
                value: units as f64 * self.unit,
            });
        }
        Series {
            labels: self.labels,
            samples,
        }
    }
}
