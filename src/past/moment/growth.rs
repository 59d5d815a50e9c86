//! Which containers were growing towards their limit at a past moment.

use futures_util::future::try_join_all;
use jiff::Timestamp;

use super::samples::{last_runs, run_start};
use crate::memory::container::ContainerReport;
use crate::memory::node::NodeReport;
use crate::memory::oom::growth;
use crate::memory::oom::subject::Subject;
use crate::model::series::Window;
use crate::past::ends::Ends;
use crate::sources::prometheus::{PrometheusError, Store};

/// Each costs a few queries, so only the fullest are looked at.
const CONTAINERS_LOOKED_AT: usize = 20;
const LEAST_SHARE_OF_LIMIT: f64 = 0.5;

pub async fn add(
    store: &dyn Store,
    ends: &Ends,
    moment: Timestamp,
    nodes: &mut [NodeReport],
) -> Result<(), PrometheusError> {
    let mut fullest = Vec::new();
    for pod in nodes.iter_mut().flat_map(|node| &mut node.pods) {
        for container in &mut pod.containers {
            if let Some(share @ LEAST_SHARE_OF_LIMIT..) = share_of_limit(container) {
                let subject = Subject {
                    namespace: pod.namespace.clone(),
                    pod: pod.pod.clone(),
                    container: container.container.clone(),
                    ..Subject::default()
                };
                fullest.push((share, subject, container));
            }
        }
    }
    fullest.sort_by(|a, b| b.0.total_cmp(&a.0));
    fullest.truncate(CONTAINERS_LOOKED_AT);
    let each = fullest.into_iter().map(async |(_, of, container)| {
        let start = run_start(ends, &of, moment);
        let (window, pod) = (Window { start, end: moment }, (&*of.namespace, &*of.pod));
        let runs = last_runs(store, pod, window, |name| name == of.container).await?;
        let run = runs.get(&of.container).map_or(&[][..], Vec::as_slice);
        let run = &run[run.partition_point(|sample| sample.time <= start)..];
        container.lifetime.growth = growth::at_the_last_scrape(run, container.limit_bytes);
        Ok(())
    });
    try_join_all(each).await.map(drop)
}

fn share_of_limit(container: &ContainerReport) -> Option<f64> {
    let used = container.memory?.unreclaimable_bytes?;
    used.share_of(container.limit_bytes?)
}
