//! What collecting gives for each HPA, and which HPAs are wanted.

use crate::hpa::controller::observation::SourceError;
use crate::hpa::explain::situation::Situation;
use crate::model::hpa::Hpa;
use crate::model::meta::Labels;
use crate::model::selector::Selector;

/// An HPA that could not be looked at. It is reported, and so are the others.
pub struct Broken {
    pub namespace: String,
    pub name: String,
    pub labels: Labels,
    pub error: SourceError,
}

impl Broken {
    pub fn of(hpa: &Hpa, error: SourceError) -> Self {
        Self {
            namespace: hpa.namespace.clone(),
            name: hpa.name.clone(),
            labels: hpa.labels.clone(),
            error,
        }
    }
}

pub type Gathered = Result<Situation, Broken>;

#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// None for all.
    pub subject: Option<Subject>,
    pub selector: Option<Selector>,
}

/// An HPA by its own name, or by that of its target or its ScaledObject.
#[derive(Clone, Debug)]
pub enum Subject {
    Hpa(String),
    ScaledObject(String),
    /// `kind` is in lower case, and may be a plural.
    Target {
        kind: String,
        name: String,
    },
}

impl Subject {
    /// As kubectl takes it: `web`, `hpa/web`, `deploy/web` or `deployment.apps/web`.
    pub fn parse(text: &str) -> Self {
        let Some((resource, name)) = text.rsplit_once('/') else {
            return Self::Hpa(text.to_owned());
        };
        let name = name.to_owned();
        let resource = resource
            .split('.')
            .next()
            .unwrap_or_default()
            .to_lowercase();
        let kind = match resource.as_str() {
            "hpa" | "horizontalpodautoscaler" | "horizontalpodautoscalers" => {
                return Self::Hpa(name);
            }
            "so" | "scaledobject" | "scaledobjects" => return Self::ScaledObject(name),
            "deploy" => "deployment",
            "sts" => "statefulset",
            "rs" => "replicaset",
            "rc" => "replicationcontroller",
            "dc" => "deploymentconfig",
            "ro" => "rollout",
            kind => kind,
        };
        Self::Target {
            kind: kind.to_owned(),
            name,
        }
    }

    pub fn is(&self, hpa: &Hpa) -> bool {
        match self {
            Self::Hpa(name) => hpa.name == *name || hpa.scaled_object.as_ref() == Some(name),
            Self::ScaledObject(name) => hpa.scaled_object.as_ref() == Some(name),
            // memgap prints NAMESPACE/NAME, and people paste it back.
            Self::Target { kind, name } if *kind == hpa.namespace && *name == hpa.name => true,
            Self::Target { kind, name } => {
                let own = hpa.target.kind.to_lowercase();
                hpa.target.name == *name && (*kind == own || kind.strip_suffix('s') == Some(&own))
            }
        }
    }
}

impl Wanted {
    pub fn accepts(&self, hpa: &Hpa) -> bool {
        self.subject.as_ref().is_none_or(|subject| subject.is(hpa))
            && self.accepts_labels(&hpa.labels)
    }

    /// Its target is unknown, so it goes by its name alone.
    pub fn accepts_broken(&self, broken: &Broken) -> bool {
        let is_named = match &self.subject {
            Some(
                Subject::Hpa(name) | Subject::ScaledObject(name) | Subject::Target { name, .. },
            ) => *name == broken.name,
            None => true,
        };
        is_named && self.accepts_labels(&broken.labels)
    }

    pub fn accepts_gathered(&self, gathered: &Gathered) -> bool {
        match gathered {
            Ok(situation) => self.accepts(&situation.hpa),
            Err(broken) => self.accepts_broken(broken),
        }
    }

    fn accepts_labels(&self, labels: &Labels) -> bool {
        self.selector
            .as_ref()
            .is_none_or(|selector| selector.matches(labels))
    }
}
