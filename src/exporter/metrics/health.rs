//! What both exporters say of themselves: their version and the state of their watches.

use std::fmt;
use std::iter::once;

use prometheus_client::encoding::DescriptorEncoder;

use super::family::{Family, counter, encode, gauge, info};
use crate::sources::kubernetes::watch::Health;

pub const BUILD_FAMILIES: &[Family<()>] =
    &[info("memgap_build", "The version of memgap.", |(), out| {
        out.put_with(&[("version", env!("CARGO_PKG_VERSION"))], Some(1))
    })];

#[rustfmt::skip]
pub const WATCH_FAMILIES: &[Family<Health>] = &[
    gauge("memgap_kube_watch_up", "Whether the watch on the Kubernetes API is open.",
        |watch, out| out.put(Some(watch.down_since.is_none()))),
    gauge("memgap_kube_stale_seconds", "How long the watch has been down, and so how old the objects may be.",
        |watch, out| out.put(Some(watch.down_since.map_or(0.0, |since| since.elapsed().as_secs_f64())))),
    gauge("memgap_kube_undecodable_objects", "Objects that memgap cannot decode and leaves out. The log names them.",
        |watch, out| out.put(Some(watch.undecodable as u64))),
    counter("memgap_kube_errors", "Lists and watches that failed.",
        |watch, out| watch.errors.iter().try_for_each(|(reason, &count)| out.put_with(&[("reason", reason)], Some(count)))),
];

pub fn write(encoder: &mut DescriptorEncoder<'_>, node: &str, watches: &[Health]) -> fmt::Result {
    let watches = watches.iter().map(|watch| {
        (
            [("node", node), ("resource", watch.resource.as_str())],
            watch,
        )
    });
    encode(encoder, WATCH_FAMILIES, watches)?;
    encode(encoder, BUILD_FAMILIES, once(([], &())))
}
