//! What the reader should know of where the answer came from.

use super::gather::GatheredOoms;
use crate::report::oom::ago;

pub fn notes(gathered: &GatheredOoms<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    if !gathered.report.has_deaths()
        && let Some(namespace) = gathered.wanted.namespace
    {
        notes.push(format!(
            "only namespace {namespace} was looked at; -A looks at all"
        ));
    }
    if gathered.is_demo {
        let note = "this is a recording of real kills and an eviction on a test node, with times as they were then";
        notes.push(note.to_owned());
        return notes;
    }
    if gathered.has_status_alone {
        notes.push(
            "with no exporter there is only the pods' status, which has each container's last kill and no figures. \
             `memgap serve` on the node records every kill, its cause, and what is at risk"
                .to_owned(),
        );
    }
    if gathered.has_figures_alone {
        notes.push(
            "with no flight recorder there is only each container's last kill, and no growth. \
             `memgap serve` records them, unless it has --sample.interval=0"
                .to_owned(),
        );
    }
    if let Some(since) = gathered.recording_since
        && gathered.time.duration_since(since).as_hours() < 1
    {
        notes.push(format!(
            "an exporter started {}. Of the time before, it knows only each container's last kill",
            ago(since, gathered.time)
        ));
    }
    notes
}
