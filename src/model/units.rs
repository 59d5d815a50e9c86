//! Whole bytes, the thousandths in which Kubernetes counts everything else, and lengths of time.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub const HOUR: Duration = Duration::from_hours(1);
pub const DAY: Duration = Duration::from_hours(24);
pub const HOUR_SECONDS: i64 = HOUR.as_secs() as i64;
pub const DAY_SECONDS: i64 = DAY.as_secs() as i64;

/// An amount of memory. Its arithmetic saturates, so outside input can't overflow it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize,
)]
#[serde(transparent)]
pub struct Bytes(pub u64);

impl Bytes {
    pub const ZERO: Self = Self(0);

    pub const fn mib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 20))
    }

    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.0.checked_sub(other.0).map(Self)
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64
    }

    /// None for a whole of 0.
    pub fn share_of(self, whole: Self) -> Option<f64> {
        (whole > Self::ZERO).then(|| self.as_f64() / whole.as_f64())
    }

    /// Rounded up.
    pub fn times(self, factor: f64) -> Self {
        Self((self.as_f64() * factor).ceil() as u64)
    }

    /// For a difference that can be below 0.
    pub fn signed(self) -> i64 {
        i64::try_from(self.0).unwrap_or(i64::MAX)
    }

    /// The size of a difference, whichever its sign.
    pub fn of_difference(difference: i64) -> Self {
        Self(difference.unsigned_abs())
    }

    pub fn milli(self) -> Milli {
        Milli(i128::from(self.0) * 1000)
    }
}

impl Add for Bytes {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Bytes {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Bytes {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

/// Thousandths of a byte, of a core or of a custom metric's unit, as in `MilliValue` in Kubernetes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Milli(pub i128);

impl Milli {
    pub const ZERO: Self = Self(0);
    /// One byte, or one core.
    pub const UNIT: Self = Self(1000);

    pub fn nearest(units: f64) -> Self {
        Self(((units * 1000.0).round() as i64).into())
    }

    pub fn round_down_to(self, step: Self) -> Self {
        self - Self(self.0.checked_rem_euclid(step.0).unwrap_or(0))
    }

    pub fn round_up_to(self, step: Self) -> Self {
        (self + step - Self(1)).round_down_to(step)
    }

    /// Rounded up, like `Value` in Kubernetes.
    pub fn bytes(self) -> Bytes {
        Bytes(u64::try_from(self.0.max(0).unsigned_abs().div_ceil(1000)).unwrap_or(u64::MAX))
    }

    /// In whole units: bytes, cores or the metric's own.
    pub fn units(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    /// Cut to a whole percentage, as the HPA does. None if `whole` is 0.
    pub fn percent_of(self, whole: Self) -> Option<i128> {
        self.0.saturating_mul(100).checked_div(whole.0)
    }
}

impl Add for Milli {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Milli {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Milli {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<i128> for Milli {
    type Output = Self;

    fn mul(self, factor: i128) -> Self {
        Self(self.0.saturating_mul(factor))
    }
}

/// Cuts towards 0, as Go does. A share among no pods is 0.
impl Div<i128> for Milli {
    type Output = Self;

    fn div(self, divisor: i128) -> Self {
        Self(self.0.checked_div(divisor).unwrap_or(0))
    }
}

impl Sum for Milli {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}
