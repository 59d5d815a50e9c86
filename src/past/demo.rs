//! The pasts that `--demo` shows, built into the binary. `recordings/make-demo` writes them.

use std::io;

use flate2::read::GzDecoder;
use serde::Deserialize;

use crate::model::meta::Labels;
use crate::model::series::{Sample, Series, Window};
use crate::sources::prometheus::Recording;

/// Made-up loads, and beside them the real programs that have an HPA, at their own pace.
pub const MINUTES: &[u8] = include_bytes!("../../recordings/history/demo.json.gz");
/// The real programs, with ten quiet minutes repeated.
pub const WEEK: &[u8] = include_bytes!("../../recordings/real-programs/demo.json.gz");
pub const ABOUT_MINUTES: &str = "a built-in recording of the real HPA controller. Namespace shop has made-up loads, \
    and namespace real has a JVM and a web server on a test node";
pub const ABOUT_BOTH: &str = "a built-in recording. Namespace real has real programs, whose 37 minutes were \
    stretched over a week: ten quiet minutes repeat, and each kill and the eviction happen once. Namespace shop has \
    45 minutes of made-up loads";

pub struct Demo {
    /// The one to advise on.
    pub namespace: String,
    pub window: Window,
    /// The workloads and their HPAs, as a JSON list.
    pub objects: String,
    pub store: Recording,
}

#[derive(Deserialize)]
struct Packed {
    namespace: String,
    start: i64,
    end: i64,
    objects: String,
    series: Vec<PackedSeries>,
}

#[derive(Deserialize)]
struct PackedSeries {
    labels: Labels,
    unit: f64,
    runs: Vec<Run>,
}

/// Each time and each value is the difference from the one before, in whole seconds and whole units.
#[derive(Deserialize)]
struct Run {
    times: Vec<i64>,
    values: Vec<i64>,
    repeats: usize,
}

impl Demo {
    pub fn unpack(gzipped: &[u8], about: &str) -> io::Result<Self> {
        let packed: Packed = serde_json::from_str(&io::read_to_string(GzDecoder::new(gzipped))?)?;
        Ok(Self {
            namespace: packed.namespace,
            window: Window::from_millis(packed.start * 1000, packed.end * 1000),
            objects: packed.objects,
            store: Recording::new(about, packed.series.into_iter().map(PackedSeries::unpack)),
        })
    }
}

impl PackedSeries {
    fn unpack(self) -> Series {
        let (mut second, mut units) = (0, 0);
        let mut samples = Vec::new();
        for run in &self.runs {
            let steps = run.times.iter().zip(&run.values).cycle();
            for (time, value) in steps.take(run.times.len() * run.repeats) {
                second += time;
                units += value;
                samples.push(Sample {
                    millis: second * 1000,
                    value: units as f64 * self.unit,
                });
            }
        }
        Series {
            labels: self.labels.into_iter().collect(),
            samples,
        }
    }
}
