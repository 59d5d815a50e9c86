//! How a container's memory grows with its pod's age, as a cache or a heap fills.
//!
//! It is why adding a pod lowers the average for a while even where no load is shared, and why the HPA then adds the next.

use crate::model::history::History;
use crate::model::history::pods::PodState;

/// The upper ends of the classes of age, in seconds. The last class has none.
const AGES: [i64; 13] = [
    30, 60, 90, 150, 240, 360, 540, 800, 1200, 1800, 3600, 7200, 21_600,
];
const CLASSES: usize = AGES.len() + 1;
/// Pods differ by this much for other reasons than their age.
const NOISE: f64 = 0.03;
const NOTICEABLE_SHARE: f64 = 0.9;
const LEAST_SHARE: f64 = 0.05;

/// For each class of age, what a pod uses as a share of what the oldest pods use at the same time.
pub struct WarmUp {
    shares: [f64; CLASSES],
    /// From this age on, the share is 1.
    pub seconds: i64,
}

/// The usage of the pods of one class, and that of the oldest pod at the same frames.
#[derive(Clone, Copy, Default)]
struct Comparison {
    younger: f64,
    oldest: f64,
}

impl WarmUp {
    pub const NONE: Self = Self {
        shares: [1.0; CLASSES],
        seconds: 0,
    };

    pub fn of(history: &History, container: usize) -> Self {
        let comparisons = comparisons(history, container);
        let least_shares = least_shares(history, container);
        let mut warm_up = Self::NONE;
        // From old to young, since each class is measured against older ones.
        for class in (0..CLASSES - 1).rev() {
            let (mut used, mut mature) = (0.0, 0.0);
            for (comparison, share) in comparisons[class].iter().zip(warm_up.shares) {
                used += comparison.younger;
                mature += comparison.oldest / share;
            }
            let next = warm_up.shares[class + 1];
            let share = (used / mature).max(least_shares[class]);
            if mature > 0.0 && share < next * (1.0 - NOISE) {
                warm_up.shares[class] = share;
                warm_up.seconds = warm_up.seconds.max(middle(class + 1));
            } else {
                warm_up.shares[class] = next;
            }
        }
        warm_up
    }

    /// The age up to which a pod uses clearly less than an old one, if that is longer than any start takes.
    pub fn noticeable_seconds(&self) -> Option<i64> {
        let last_cold = self
            .shares
            .iter()
            .rposition(|&share| share < NOTICEABLE_SHARE)?;
        AGES.get(last_cold).copied().filter(|&seconds| seconds > 90)
    }

    pub fn share(&self, age_seconds: i64) -> f64 {
        if age_seconds >= self.seconds {
            return 1.0;
        }
        let older = (0..CLASSES).find(|&class| middle(class) > age_seconds);
        let Some(older @ 1..) = older else {
            return self.shares[0];
        };
        let (from, to) = (middle(older - 1), middle(older));
        let progress = (age_seconds - from) as f64 / (to - from) as f64;
        self.shares[older - 1] + (self.shares[older] - self.shares[older - 1]) * progress
    }
}

fn class_of(age_seconds: i64) -> usize {
    AGES.partition_point(|&end| end <= age_seconds)
}

fn middle(class: usize) -> i64 {
    let start = class.checked_sub(1).map_or(0, |younger| AGES[younger]);
    AGES.get(class).map_or(start, |&end| start.midpoint(end))
}

/// Each frame of each ready pod, with its class of age and its usage.
fn samples(history: &History, container: usize) -> impl Iterator<Item = (usize, usize, f64)> {
    history.pods.iter().flat_map(move |pod| {
        let usage = pod.usage[container].working_set.iter();
        let ready = usage.filter(move |&(frame, _)| pod.state(frame) == PodState::Ready);
        ready.map(move |(frame, bytes)| {
            let second = history.grid.second(frame);
            (frame, class_of(second - pod.created_by(second)), bytes)
        })
    })
}

/// An old pod that is simply larger than the others would count against every class again. But no pod warms up to more
/// than the most that any pod had.
fn least_shares(history: &History, container: usize) -> [f64; CLASSES] {
    let (mut sums, mut highest) = ([(0.0, 0.0); CLASSES], 0.0);
    for (_, class, bytes) in samples(history, container) {
        sums[class].0 += bytes;
        sums[class].1 += 1.0;
        highest = bytes.max(highest);
    }
    sums.map(|(total, count): (f64, f64)| (total / count / highest).max(LEAST_SHARE))
}

/// By the class of the younger pod, and then by that of the oldest.
fn comparisons(history: &History, container: usize) -> [[Comparison; CLASSES]; CLASSES] {
    // For each frame, the oldest class of its ready pods, their total usage and their number.
    let mut oldest = vec![(0, 0.0, 0.0); history.grid.len()];
    for (frame, class, bytes) in samples(history, container) {
        let (known, total, pods) = oldest[frame];
        if class > known {
            oldest[frame] = (class, bytes, 1.0);
        } else if class == known {
            oldest[frame] = (class, total + bytes, pods + 1.0);
        }
    }
    let mut comparisons = [[Comparison::default(); CLASSES]; CLASSES];
    for (frame, class, bytes) in samples(history, container) {
        let (oldest_class, total, pods) = oldest[frame];
        if class < oldest_class {
            comparisons[class][oldest_class].younger += bytes;
            comparisons[class][oldest_class].oldest += total / pods;
        }
    }
    comparisons
}
