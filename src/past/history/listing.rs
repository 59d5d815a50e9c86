//! The HPAs that a store knows of, even those that have since been deleted.

use std::collections::BTreeMap;

use crate::model::hpa::{Hpa, Reference};
use crate::model::series::{Series, Window};
use crate::past::facts;
use crate::past::reader::{Plan, Reader};
use crate::sources::prometheus::PrometheusError;

#[derive(Clone, Debug)]
pub struct Listed {
    pub namespace: String,
    pub name: String,
    /// Empty if neither a series nor the object tells it.
    pub target: Reference,
    /// The HPA as it is now, for what the series lack: `behavior`, and what kind each metric is.
    pub object: Option<Hpa>,
}

impl Listed {
    pub fn set_object(&mut self, object: Hpa) {
        if self.target.name.is_empty() {
            self.target = object.target.clone();
        }
        self.object = Some(object);
    }

    /// An HPA with nothing but the names by which it can be asked for.
    pub fn identity(&self) -> Hpa {
        Hpa {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            target: self.target.clone(),
            scaled_object: self
                .object
                .as_ref()
                .and_then(|hpa| hpa.scaled_object.clone()),
            ..Hpa::default()
        }
    }
}

/// By namespace and name, with no objects yet.
pub async fn list(reader: Reader<'_>, window: Window) -> Result<Vec<Listed>, PrometheusError> {
    let target = &["scaletargetref_kind", "scaletargetref_name"];
    let (hpas, infos) = tokio::try_join!(
        reader.read(facts::HPA_MAX, Plan::ever(&[], window)),
        reader.read(facts::HPA_INFO, Plan::ever(target, window)),
    )?;
    // An HPA that was pointed at another target is told with its last one.
    let mut infos: Vec<&Series> = infos.iter().collect();
    infos.sort_by_key(|info| info.samples.last().map(|sample| sample.millis));
    let mut listed = BTreeMap::new();
    for series in hpas.iter().chain(infos) {
        let (namespace, name) = (series.label("namespace"), series.label(facts::HPA_LABEL));
        let hpa = Listed {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            target: target_of(series),
            object: None,
        };
        listed.insert((namespace, name), hpa);
    }
    Ok(listed.into_values().collect())
}

/// Empty unless the series is an HPA's info, or stands in for it.
pub fn target_of(info: &Series) -> Reference {
    Reference {
        api_version: info.label("scaletargetref_api_version").to_owned(),
        kind: info.label("scaletargetref_kind").to_owned(),
        name: info.label("scaletargetref_name").to_owned(),
    }
}
