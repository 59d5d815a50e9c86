//! Manifests beside the series: the HPAs as they are, and the objects that a what-if puts in their place.

use super::listing::Listed;
use crate::hpa::replay::settings::Alternative;
use crate::model::hpa::Hpa;
use crate::model::neighbours::{ScaledObject, WorkloadManifest};
use crate::sources::files::Documents;
use crate::sources::files::error::FileError;

/// A KEDA ScaledObject stands for the HPA that KEDA makes of it.
pub fn hpas_in_files(documents: &Documents) -> Result<Vec<Hpa>, FileError> {
    let scaled: Vec<ScaledObject> = documents.parse_all("ScaledObject")?;
    let mut hpas: Vec<Hpa> = documents.parse_all("HorizontalPodAutoscaler")?;
    hpas.extend(scaled.into_iter().map(|object| object.hpa));
    Ok(hpas)
}

/// A manifest that names no namespace fits any.
pub fn find<'a>(hpas: &'a [Hpa], namespace: &str, name: &str) -> Option<&'a Hpa> {
    let in_namespace = |namespace: &str| {
        let mut all = hpas.iter();
        all.find(|hpa| hpa.name == name && hpa.namespace == namespace)
    };
    in_namespace(namespace).or_else(|| in_namespace(""))
}

/// `hpas` are those of `documents`. Empty if they hold neither this HPA nor its target.
pub fn alternative(
    documents: &Documents,
    hpas: &[Hpa],
    listed: &Listed,
) -> Result<Alternative, FileError> {
    let mut alternative = Alternative {
        hpa: find(hpas, &listed.namespace, &listed.name).cloned(),
        ..Alternative::default()
    };
    let workloads = documents.of_kind(&listed.target.kind).filter(|document| {
        let fits = document.namespace.is_empty() || document.namespace == listed.namespace;
        fits && document.name == listed.target.name
    });
    // One with no namespace comes first, so one that names it wins.
    if let Some(document) = workloads.last()
        && let Some(template) = document.decode::<WorkloadManifest>()?.template
    {
        alternative.set_template(&template);
    }
    Ok(alternative)
}
