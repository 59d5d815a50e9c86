//! A part of `recordings/history`, built into the binary. `recordings/history/make-demo` writes it.

use std::io::{self, Read};

use flate2::read::GzDecoder;
use serde::Deserialize;

use crate::model::meta::Labels;
use crate::model::series::{Sample, Series, Window};
use crate::sources::prometheus::Recording;

const PACKED: &[u8] = include_bytes!("../../recordings/history/demo.json.gz");
pub const NAMESPACE: &str = "shop";
const NAME: &str = "the demo, which is a built-in recording of a made-up load";

pub struct Demo {
    pub window: Window,
    /// The HPAs and their Deployments, as a JSON list.
    pub objects: String,
    pub store: Recording,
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
            store: Recording::new(NAME, packed.series.into_iter().map(PackedSeries::unpack)),
        })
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
