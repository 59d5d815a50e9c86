//! What was assumed, in words.

use super::missing;
use crate::hpa::controller::flags::Version;
use crate::hpa::controller::observation::Unobserved;
use crate::hpa::controller::outcome::Hold;
use crate::hpa::explain::explanation::Explanation;
use crate::hpa::explain::situation::Assumption;
use crate::model::hpa::{Hpa, Source};
use crate::report::units::{names, seconds};

const WHAT_IF: &str = "The what-if flags replace what the input and the HPA's status say";

/// What stood in for missing input.
pub fn about_the_input(explanation: &Explanation) -> Vec<String> {
    let situation = &explanation.situation;
    let mut texts: Vec<String> = situation
        .assumptions
        .iter()
        .map(|each| assumption(&situation.hpa, each))
        .collect();
    let version = explanation.flags.version;
    if version > Version::NEWEST_KNOWN {
        texts.push(format!(
            "Kubernetes {version} is newer than memgap knows, so this goes by the rules of {}. If the HPA's status \
             disagrees, believe the status.",
            Version::NEWEST_KNOWN
        ));
    }
    texts
}

/// None unless other flags would change the verdict, or could explain a status that disagrees with it.
pub fn about_the_controller(explanation: &Explanation) -> Option<String> {
    let (decision, flags) = (&explanation.decision, &explanation.flags);
    let rests_on_them = decision.is_held_by(Hold::Tolerance) || decision.is_held_by(Hold::Window);
    if !rests_on_them && decision.disagrees_with(&explanation.situation.hpa) != Some(true) {
        return None;
    }
    Some(format!(
        "Kubernetes {}, with a tolerance of {} and a downscale stabilization window of {}. The API hides these: \
         --help has flags for them.",
        flags.version,
        flags.tolerance,
        seconds(flags.downscale_stabilization.as_secs()),
    ))
}

fn assumption(hpa: &Hpa, assumption: &Assumption) -> String {
    match assumption {
        Assumption::OtherNamespacesLeftOut(others) => format!(
            "The HPA names no namespace, so the objects in {} are left out: choose one with -n.",
            others.join(", ")
        ),
        Assumption::InjectedContainer(name) => {
            format!(
                "The template lacks container {name}, which may be injected, so the pods' request is unknown."
            )
        }
        Assumption::PodsByName => format!(
            "{} {} is not in the input, so its pods are told by their names.",
            hpa.target.kind, hpa.target.name
        ),
        Assumption::AllPodsReady => {
            "The input has no pods, so all are taken to be ready.".to_owned()
        }
        Assumption::ValueFromStatus { metric, because } => hpa
            .metrics
            .get(*metric)
            .map(|metric| value_from_status(&metric.source, because))
            .unwrap_or_default(),
        Assumption::ReplicasFromStatus(error) => {
            format!(
                "The replicas are from the HPA's status, and the pods are told by their owners: {error}."
            )
        }
        Assumption::MadeByKeda => {
            "This is the HPA that KEDA would make of the ScaledObject.".to_owned()
        }
        Assumption::TemplateFrom(workload) => {
            format!(
                "The pod template is that of {} {}, by the Rollout's workloadRef.",
                workload.kind, workload.name
            )
        }
        Assumption::DefaultRequests {
            limit_range,
            containers,
        } => format!(
            "The template gives container {} no request, so the default of LimitRange {limit_range} applies.",
            names(containers)
        ),
        Assumption::WhatIf => format!("{WHAT_IF}."),
        Assumption::WhatIfBesideConsole => format!("{WHAT_IF}, but not the console's view."),
        Assumption::WhatIfHpa { max_replicas } => {
            format!(
                "Where no flag says otherwise, the HPA runs 1 replica, has a minimum of 1 and a maximum of \
                 {max_replicas}, and has no `behavior`."
            )
        }
    }
}

fn value_from_status(source: &Source, because: &Unobserved) -> String {
    let name = source.name();
    let lacking = match because {
        Unobserved::NoUsageInInput => "value",
        Unobserved::NoRequestInInput => "request",
        _ => {
            return format!(
                "The value of {name} is from the HPA's status: {}.",
                missing::unobserved(source, because)
            );
        }
    };
    format!("The input has no {lacking} for {name}, so the figure in the HPA's status stands in.")
}
