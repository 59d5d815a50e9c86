//! The changes of the replicas that the scrapes caught, and what the HPA's status says of who made them.

use jiff::Timestamp;

use crate::model::history::{Count, History};

#[derive(Clone, Copy)]
pub struct Scaling {
    /// The scrapes on either side of it.
    pub before: Timestamp,
    pub time: Timestamp,
    pub from: i32,
    pub to: i32,
    pub witness: Witness,
    /// The HPA had not synced at the scrape before.
    pub is_hpa_new: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Witness {
    /// The status shows the HPA going there from another count.
    Hpa,
    /// The HPA desires something else.
    Other,
    /// The HPA desired something else, and agreed by the next scrape. Its status is written just after it scales.
    Late,
    /// The HPA has synced since. It may have made the change, or found it and left it.
    Either,
    /// No scrape saw this count. The HPA found it, and moved on.
    Passing,
    /// Scrapes are missing.
    Gap,
}

pub fn scalings(history: &History) -> Vec<Scaling> {
    let has_status = |count: &Count| count.desired.is_some();
    let store_has_statuses = history.counts.iter().any(has_status);
    let mut scalings = Vec::new();
    for (index, pair) in history.counts.windows(2).enumerate() {
        let (before, now) = (pair[0], pair[1]);
        let has_no_hpa = store_has_statuses && !pair.iter().any(has_status);
        if has_no_hpa {
            continue;
        }
        let scaling = |from, to, witness| Scaling {
            before: before.time,
            time: now.time,
            from,
            to,
            witness,
            is_hpa_new: store_has_statuses && !has_synced(before),
        };
        if let Some(passing) = passing_count(before, now) {
            scalings.push(scaling(before.replicas, passing, Witness::Passing));
            scalings.push(scaling(passing, now.replicas, Witness::Hpa));
        } else if now.replicas != before.replicas {
            let witness = witness(now, history.counts.get(index + 2), before.replicas);
            scalings.push(scaling(before.replicas, now.replicas, witness));
        }
    }
    scalings
}

/// An HPA that has never synced has 0 in its status.
fn has_synced(count: Count) -> bool {
    let is_empty = count.replicas > 0 && count.found == Some(0) && count.desired == Some(0);
    count.desired.is_some() && !is_empty
}

/// A count that the HPA found between two scrapes, and that isn't on the way from one to the other.
fn passing_count(before: Count, now: Count) -> Option<i32> {
    let found = now.found?;
    let way = before.replicas.min(now.replicas)..=before.replicas.max(now.replicas);
    let is_news = before.found != now.found && before.desired.is_some();
    // An HPA that has never synced has 0 in its status.
    let is_passing = is_news && found > 0 && !way.contains(&found);
    (is_passing && !now.follows_gap && now.desired == Some(now.replicas)).then_some(found)
}

fn witness(now: Count, next: Option<&Count>, from: i32) -> Witness {
    if now.follows_gap {
        return Witness::Gap;
    }
    let Some(desired) = now.desired else {
        return Witness::Either;
    };
    if desired == now.replicas {
        return match now.found {
            Some(found) if found != desired => Witness::Hpa,
            _ => Witness::Either,
        };
    }
    let reaches = |desired: i32| {
        if now.replicas > from {
            desired >= now.replicas
        } else {
            desired <= now.replicas
        }
    };
    let synced = next.filter(|&&next| has_synced(next));
    if synced.and_then(|next| next.desired).is_some_and(reaches) {
        Witness::Late
    } else {
        Witness::Other
    }
}
