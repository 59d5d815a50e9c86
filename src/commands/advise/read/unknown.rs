//! Leaves a workload as it is where its advice would depend on something that neither the store nor an object tells.

use super::objects::Objects;
use super::subject::Subject;
use crate::commands::advise::sizing::spec::SetBy;
use crate::past::facts;
use crate::past::history::listing::Listed;
use crate::past::needs::Lacks;

const NEVER_SCALED: [&str; 4] = ["CronJob", "DaemonSet", "Job", "Pod"];

/// Of one namespace.
pub struct Unknowns<'a> {
    pub namespace: &'a str,
    pub lacks: &'a Lacks,
    pub hpas: &'a [Listed],
    pub objects: &'a Objects,
}

impl Unknowns<'_> {
    pub fn hold(&self, subject: &mut Subject) {
        let lacks_limits = self.lacks.first_of(&[facts::ANY_LIMIT]).is_some();
        subject.has_unknown_limits = lacks_limits && !subject.origins.has_manifest;
        // A Job's container doesn't restart, so only its present state tells of a kill.
        if subject.workload.is_job() && self.lacks.first_of(&[facts::TERMINATED]).is_some() {
            let containers = subject.folded.containers.values_mut();
            containers.for_each(|observed| observed.can_show_kills = false);
        }
        let Some(unknown) = self.sizes(subject).or_else(|| self.autoscaler(subject)) else {
            return;
        };
        subject.is_opted_out = true;
        for container in &mut subject.pod.containers {
            container.set_by.get_or_insert_with(|| unknown.clone());
        }
    }

    fn sizes(&self, subject: &Subject) -> Option<SetBy> {
        let series = self.lacks.first_of(&[facts::ANY_REQUEST])?;
        let what = "Its requests are unknown";
        (!subject.origins.has_manifest).then_some(SetBy::Unknown { what, series })
    }

    /// A new request would move the point at which an HPA scales.
    fn autoscaler(&self, subject: &Subject) -> Option<SetBy> {
        let (kind, name) = (&subject.workload.kind, &subject.workload.name);
        let settings = [
            facts::HPA_INFO,
            facts::HPA_TARGET,
            facts::HPA_MIN,
            facts::HPA_MAX,
        ];
        let series = self.lacks.first_of(&settings)?;
        if NEVER_SCALED.contains(&kind.as_str())
            || self.objects.is_listed("HorizontalPodAutoscaler")
            || self.objects.hpa_of(self.namespace, kind, name).is_some()
        {
            return None;
        }
        let may_scale_it = |hpa: &Listed| match hpa.target.name.as_str() {
            "" => self
                .objects
                .autoscaler(self.namespace, "HorizontalPodAutoscaler", &hpa.name)
                .is_none(),
            target => target == name && hpa.target.kind == *kind,
        };
        let what = "An HPA whose settings are unknown may scale it";
        self.hpas
            .iter()
            .any(may_scale_it)
            .then_some(SetBy::Unknown { what, series })
    }
}
