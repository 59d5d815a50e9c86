//! Amounts that can't be read.

use std::fmt;

use crate::model::quantity::{MemoryTypo, QuantityError};

impl std::error::Error for QuantityError {}

impl fmt::Display for QuantityError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed(text) => write!(
                f,
                "{text:?} is not a Kubernetes quantity: write a number and one suffix with no space, \
                 such as 512Mi, 1.5Gi or 500M for memory and 250m for CPU (case matters, and there is no B)"
            ),
            Self::Unrendered(text) => write!(
                f,
                "{text:?} is an unrendered template: render it first, as with `helm template`"
            ),
            Self::NotMemory(text) => write!(
                f,
                "{text:?} is not an amount of memory: write one such as 512Mi"
            ),
            Self::Typo(typo) => typo.fmt(f),
        }
    }
}

impl fmt::Display for MemoryTypo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { quantity, bytes } = self;
        let hint = if bytes.fract() == 0.0 {
            "a bare number is bytes"
        } else {
            "m means thousandths"
        };
        write!(
            f,
            "{quantity} of memory is {bytes} bytes ({hint}): write Mi or Gi, as in 200Mi"
        )
    }
}
