//! What collecting gives for each HPA, and which HPAs are wanted.

use crate::hpa::controller::observation::SourceError;
use crate::hpa::explain::situation::Situation;
use crate::model::hpa::Hpa;
use crate::model::meta::Labels;
use crate::model::object_name::ObjectName;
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
pub struct WantedHpas {
    /// None for all.
    pub name: Option<ObjectName>,
    pub selector: Option<Selector>,
}

impl WantedHpas {
    pub fn accepts(&self, hpa: &Hpa) -> bool {
        self.name.as_ref().is_none_or(|name| name.is_hpa(hpa)) && self.accepts_labels(&hpa.labels)
    }

    /// Its target is unknown, so it goes by its name alone.
    fn accepts_broken(&self, broken: &Broken) -> bool {
        let is_named = self
            .name
            .as_ref()
            .is_none_or(|wanted| wanted.name == broken.name);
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
