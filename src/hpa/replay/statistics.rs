//! The little statistics that the estimates need.

use serde::{Serialize, Serializer};

/// Writes a number, or null for none, to three places. More digits would claim what no estimate knows.
pub fn rounded<S: Serializer>(
    number: &(impl Into<Option<f64>> + Copy),
    to: S,
) -> Result<S::Ok, S::Error> {
    let number: Option<f64> = (*number).into();
    number
        .map(|number| (number * 1000.0).round() / 1000.0)
        .serialize(to)
}

/// Pairs of a value and its weight. None if there are none.
pub fn weighted_median(pairs: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let mut pairs: Vec<(f64, f64)> = pairs.collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut remaining = pairs.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    for (value, weight) in pairs {
        remaining -= weight;
        if remaining <= 0.0 {
            return Some(value);
        }
    }
    None
}

/// A least-squares line.
pub struct Trend {
    mean_x: f64,
    pub mean_y: f64,
    pub slope: f64,
    /// The root of the mean squared distance of the points from it.
    pub scatter: f64,
}

impl Trend {
    /// None for fewer than three points, which leave no scatter to judge by.
    pub fn through(points: &[(f64, f64)]) -> Option<Self> {
        if points.len() < 3 {
            return None;
        }
        let mean = |term: &dyn Fn(f64, f64) -> f64| {
            points.iter().map(|&(x, y)| term(x, y)).sum::<f64>() / points.len() as f64
        };
        let (mean_x, mean_y) = (mean(&|x, _| x), mean(&|_, y| y));
        let slope = mean(&|x, y| (x - mean_x) * (y - mean_y)) / mean(&|x, _| (x - mean_x).powi(2));
        let scatter = mean(&|x, y| (y - mean_y - slope * (x - mean_x)).powi(2)).sqrt();
        Some(Self {
            mean_x,
            mean_y,
            slope,
            scatter,
        })
    }

    pub fn at(&self, x: f64) -> f64 {
        self.mean_y + self.slope * (x - self.mean_x)
    }
}
