//! The HPA controller, and all that is worked out with it. No I/O and no clock.

pub mod changes;
pub mod controller;
pub mod explain;
pub mod freeing;
pub mod replay;
pub mod scaling_events;
pub mod spread;
pub mod timeline;
