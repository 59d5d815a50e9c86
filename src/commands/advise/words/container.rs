//! Why a container's request and limit are what they are.

use jiff::SignedDuration;

use super::bounds::{bounded, set_elsewhere};
use super::deaths;
use super::figures::{amount, day, moment, quantity};
use crate::commands::advise::sizing::evidence::Lack;
use crate::commands::advise::sizing::reason::{Basis, Objection, Reason};
use crate::commands::advise::sizing::trend::{HORIZON_DAYS, Trend};
use crate::commands::advise::workload::result::ContainerAdvice;
use crate::model::units::{Bytes, DAY};
use crate::report::heap::{heap, hidden};
use crate::report::units::{bytes, bytes_at_least};

pub fn sentence(container: &ContainerAdvice, reason: &Reason) -> String {
    let (request, limit) = (
        amount(container.today.request),
        amount(container.today.limit),
    );
    let advised_request = amount(container.advised.request);
    match reason {
        Reason::NoSamples => "No scrape caught it running, so it stays as it is.".to_owned(),
        Reason::HarmfulLimit(harm) => deaths::harmful_limit(*harm),
        Reason::HarmfulRequest(harm) => deaths::harmful_request(*harm),
        Reason::Trend(trend) => of_trend(container, *trend),
        Reason::Killed(kills) => deaths::killed(kills),
        Reason::NodeRanOut(all) => deaths::node_ran_out(all),
        Reason::KilledAtLowerLimit(kills) => deaths::at_lower_limit(kills),
        Reason::DeathsStopped(all) => deaths::stopped(all),
        Reason::Outlier(outlier) => format!(
            "The pod {} usually holds {}, and the other pods at most {}. Find out why, or run it apart with figures \
             of its own.",
            outlier.pod,
            bytes(outlier.usual),
            bytes_at_least(outlier.others_peak)
        ),
        Reason::DifferentUntil(time) => format!(
            "Its release, its limit or its kills changed at {}. What it used before then can hold back a cut, but only \
             what it has used since can raise a figure.",
            moment(*time)
        ),
        Reason::HeapDoesNotFit(setting) => format!(
            "Its heap ({}) doesn't fit today's limit of {limit} with room for the rest of the process, so it can be \
             killed before the heap is full.",
            heap(*setting, container.today.limit)
        ),
        Reason::HeapMayBeHidden(place) => format!(
            "Its heap's size may be set in {}, which memgap doesn't read. It must be well under the limit.",
            hidden(*place)
        ),

        Reason::RequestRaised(basis) if container.advised.request > container.today.request => {
            format!(
                "{}, so the request should rise to {advised_request}.",
                of_basis(container, *basis)
            )
        }
        Reason::RequestRaised(basis) => format!(
            "{}, but the request can't rise above today's {request}.",
            of_basis(container, *basis)
        ),
        Reason::RequestCut(basis) => format!(
            "{}, so a request of {advised_request} is enough.",
            of_basis(container, *basis)
        ),
        Reason::RequestFits(basis) => format!(
            "{}, so today's request of {request} is near enough to stay.",
            of_basis(container, *basis)
        ),
        Reason::RequestNotCut(objection) => format!(
            "Today's request of {request} is more than it seems to need, but stays: {}.",
            of_objection(container, objection)
        ),
        Reason::FollowsRequest => {
            "One of its variables follows requests.memory, so the program may size itself by \
                                   the request, and the request stays."
                .to_owned()
        }
        Reason::CacheFillsAnyRoom { unreclaimable } => format!(
            "Its cache fills {}, and would fill more, so it raises neither the request nor the limit. Apart from \
             cache it peaked at {}.",
            match container.today.limit {
                Some(_) => format!("the limit of {limit}"),
                None => "whatever its node has free".to_owned(),
            },
            bytes_at_least(*unreclaimable)
        ),
        Reason::SharedMemoryHidden => {
            "cAdvisor counts shared memory and tmpfs as cache, so some of that cache may \
                                       not be reclaimable. memgap's exporter tells them apart."
                .to_owned()
        }

        Reason::LimitTooClose { peak } => format!(
            "Memory that can't be reclaimed reached {}, which is too close to today's limit of {limit}.",
            bytes_at_least(*peak)
        ),
        Reason::FillsAnyLimit { peak } => format!(
            "It reached {} of today's limit of {limit}. Its memory may follow the limit, so that alone doesn't raise it.",
            bytes_at_least(*peak)
        ),
        Reason::OutgrowsLimit { peak } => format!(
            "In {HORIZON_DAYS} days it may peak at {}, and today's limit of {limit} is too low for that.",
            bytes_at_least(*peak)
        ),
        Reason::RereadsCache => {
            "It keeps reading back files that were pushed out of its cache, so the limit must \
                                 leave room for cache. If it is still slow, try a higher one."
                .to_owned()
        }
        Reason::LimitKept { needed } => format!(
            "It needs a limit of {}, but --limits keep leaves it at {limit}.",
            quantity(*needed)
        ),
        Reason::Tightened { peak } => format!(
            "The advised limit is at least twice its peak of {}{}.",
            bytes_at_least(*peak),
            container
                .today
                .limit
                .map_or("", |_| ", and at least half of today's")
        ),
        Reason::TightEnough { peak } => format!(
            "Today's limit of {limit} stays, since a limit keeps twice the peak of {} and room for a full heap.",
            bytes_at_least(*peak)
        ),
        Reason::NotTightened(objection) => format!(
            "No limit is {}: {}.",
            container.today.limit.map_or("added", |_| "lowered"),
            of_objection(container, objection)
        ),

        Reason::StaysGuaranteed { request: ours } => stays_guaranteed(container, *ours),
        Reason::SetElsewhere { by, ours } => set_elsewhere(container, by, *ours),
        Reason::FewerPods { extra } => format!(
            "In the replay, fewer pods share the load and each holds up to {} more, which the figures include.",
            bytes(*extra)
        ),
        Reason::Bounded { by, is_short } => bounded(by, *is_short),
    }
}

fn of_trend(container: &ContainerAdvice, trend: Trend) -> String {
    let rate = |per_day: Bytes| {
        let per_hour = Bytes(per_day.0 / 24);
        format!("{} an hour ({} a day)", bytes(per_hour), bytes(per_day))
    };
    match trend {
        Trend::Leak { per_day } => format!(
            "From each start it grows steadily by {}, which looks like a leak. No size fixes that, so its request and \
             limit stay as they are: find the leak.",
            rate(per_day)
        ),
        Trend::HeapFills { per_day } => format!(
            "From each start it grows by {}, which may be only its heap filling up.",
            rate(per_day)
        ),
        Trend::WarmUp { levels_off_at } => format!(
            "Its growth slows in each run, so this is a warm-up that the limit cuts short. It should level off at \
             about {}.",
            bytes(levels_off_at)
        ),
        Trend::Growth {
            per_day,
            may_be_leak,
            ..
        } => format!(
            "It needs about {} more each day, so it is sized for the next {HORIZON_DAYS} days.{}{}",
            bytes(per_day),
            reaches_limit(container, per_day).unwrap_or_default(),
            if may_be_leak {
                " If a restart sets it back, it is a leak."
            } else {
                ""
            }
        ),
    }
}

fn reaches_limit(container: &ContainerAdvice, per_day: Bytes) -> Option<String> {
    let (demand, limit) = (container.demand.as_ref()?, container.today.limit?);
    let room = limit.saturating_sub(demand.now.peak_unreclaimable);
    let seconds = room.share_of(per_day)? * DAY.as_secs_f64();
    let time = (demand.until).checked_add(SignedDuration::from_secs(seconds as i64));
    Some(format!(
        " At that rate it would reach today's limit of {} on {}.",
        quantity(limit),
        day(time.ok()?)
    ))
}

/// The start of a sentence.
fn of_basis(container: &ContainerAdvice, basis: Basis) -> String {
    let trend = container.demand.as_ref().and_then(|demand| demand.trend);
    let will_grow = matches!(trend, Some(Trend::Growth { .. } | Trend::WarmUp { .. }));
    match basis {
        Basis::Usual(amount) if will_grow => {
            format!(
                "With that growth it will usually hold up to {}",
                bytes_at_least(amount)
            )
        }
        Basis::Usual(amount) => format!(
            "Apart from peaks, the busiest pod's working set was at most {}",
            bytes_at_least(amount)
        ),
        Basis::Peak(amount) => format!(
            "It peaks at {}, of which a request should cover two thirds",
            bytes_at_least(amount)
        ),
        Basis::Now(amount) => format!("It holds {} now", bytes_at_least(amount)),
        Basis::OtherPods(amount) => {
            format!("The other pods need {}", bytes_at_least(amount))
        }
        Basis::Stated(amount) => format!("Its own settings let it hold {}", bytes(amount)),
        Basis::BeforeChange(amount) => {
            format!("Before that change it requested {}", quantity(amount))
        }
        Basis::LargerHeap(amount) => format!(
            "Under the higher limit its heap may grow, and it may hold {}",
            bytes_at_least(amount)
        ),
        Basis::ScalePoint(amount) => format!("It holds {} when the HPA adds a pod", bytes(amount)),
        Basis::BeforeDeath(amount) => {
            format!("It held {} before its node ran out", bytes_at_least(amount))
        }
    }
}

/// The end of a sentence.
fn of_objection(container: &ContainerAdvice, objection: &Objection) -> String {
    match objection {
        Objection::Lacks(lack) => of_lack(*lack),
        Objection::NoStart => "no start was seen, and a program can need the most while it starts",
        Objection::KillsUnseen => "kills may have gone unseen",
        Objection::NoManifest => {
            "its manifest wasn't read, so it may have a heap that follows the limit"
        }
        Objection::HeapFollows(setting) => {
            let setting = heap(*setting, container.today.limit);
            return format!("its memory may follow the limit, through {setting}");
        }
        Objection::HasFollowed => "its memory followed the last change of its limit",
        Objection::Cache => {
            "its cache fills the room that it has, and no figure says how much of it is needed"
        }
        Objection::StatedSize(size) => {
            let (setting, size) = (&size.setting, bytes(size.bytes));
            return format!("its own setting {setting} of {size} would have too little room");
        }
        Objection::NodeRanOut => {
            "its node ran out of memory, and a lower request would put it earlier in line"
        }
        Objection::NeededMore(Basis::Stated(size)) => {
            return format!("its own settings let it hold {}", bytes(*size));
        }
        Objection::NeededMore(basis) => {
            return format!(
                "a pod has held {} in this window",
                bytes_at_least(basis.amount())
            );
        }
        Objection::PeakUnknown => "it hasn't yet shown how much it needs",
    }
    .to_owned()
}

pub fn of_lack(lack: Lack) -> &'static str {
    match lack {
        Lack::UnderADay => "it was seen running for under a day",
        Lack::FewRuns => "too few of its runs were seen",
        Lack::ShortRuns => "its runs are too short for the scrapes to catch their peak",
    }
}

fn stays_guaranteed(container: &ContainerAdvice, ours: Bytes) -> String {
    let saving = container
        .advised
        .request
        .unwrap_or_default()
        .saturating_sub(ours);
    format!(
        "The request stays equal to the limit, so that the pod stays Guaranteed. With --allow-burstable it would be \
         {}, which saves {} in each pod.",
        quantity(ours),
        bytes(saving)
    )
}
