//! An object of the cluster, and the places in a repository where its figures may be written.

use std::rc::Rc;

use crate::commands::advise::apply::change::{Figure, What};
use crate::commands::advise::apply::plan::{Edit, Plan};
use crate::commands::advise::apply::{autoscaler, containers};
use crate::commands::advise::manifest::{HPA, Manager, Manifest, SCALED_OBJECT, Tool};
use crate::model::quantity::Quantity;
use crate::sources::repository::node::{Node, Position};

#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub namespace: &'a str,
    pub manifest: &'a Manifest,
}

#[derive(Clone)]
pub struct Place {
    pub tree: Deployed,
    /// The keys that lead to it. With an alias, several routes lead to one node.
    pub route: Vec<String>,
    /// A figure, an entry of a list, or the list that a new entry goes in.
    pub node: Rc<Node>,
    /// The list that `node` is an entry of.
    pub list: Option<Rc<Node>>,
}

/// One object or one release as it is deployed. Several can be made of the same file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Deployed {
    Built(usize),
    Values(usize),
}

pub enum Found {
    One(Place),
    Several(Vec<Place>),
    /// With where it would be expected.
    None(Vec<Position>),
}

impl Found {
    pub fn of(mut fitting: Vec<Place>, others: Vec<Position>) -> Self {
        match fitting.len() {
            0 => Self::None(others),
            1 => Self::One(fitting.remove(0)),
            _ => Self::Several(fitting),
        }
    }

    pub fn or_else(self, next: impl FnOnce() -> Self) -> Self {
        let Self::None(mut others) = self else {
            return self;
        };
        match next() {
            Self::None(more) => {
                others.extend(more);
                Self::None(others)
            }
            found => found,
        }
    }
}

impl<'a> Object<'a> {
    /// Those that are written in the cluster.
    pub fn figures(self) -> Vec<Figure> {
        let mut figures: Vec<Figure> = if matches!(self.manifest.kind.as_str(), HPA | SCALED_OBJECT)
        {
            let minimum = autoscaler::minimum(self.manifest);
            autoscaler::targets(self.manifest)
                .into_iter()
                .chain([minimum])
                .collect()
        } else {
            let all = containers::containers(self.manifest).into_iter();
            all.flat_map(|container| [container.request, container.limit])
                .collect()
        };
        figures.retain(|figure| figure.today.is_some());
        figures
    }

    /// The target inside a metric that is to be replaced or taken out.
    pub fn target_in(self, metric: &Figure) -> Option<Figure> {
        let mut figures = self.figures().into_iter();
        figures.find(|figure| {
            matches!(figure.what, What::Target(_)) && figure.path.starts_with(&metric.path)
        })
    }

    pub fn of(plan: &Plan<'a>, edit: &Edit<'a>) -> Self {
        Self {
            namespace: &plan.advised.namespace,
            manifest: edit.object,
        }
    }

    /// Its namespace, its kind and its name.
    pub fn key(self) -> [&'a str; 3] {
        [self.namespace, &self.manifest.kind, &self.manifest.name]
    }

    /// Its namespace and its name.
    pub fn release(self) -> (&'a str, Option<&'a str>) {
        (self.namespace, self.manifest.release.as_deref())
    }

    pub fn manager(self) -> Option<&'a Manager> {
        self.manifest.manager.as_ref()
    }

    pub fn is_managed_by(self, tool: Tool) -> bool {
        self.manager().is_some_and(|manager| manager.tool == tool)
    }

    /// Argo CD puts the namespace of an Application before its name, unless it is its own.
    pub fn is_deployed_by(self, name: &str) -> bool {
        let own = self
            .manager()
            .and_then(|manager| manager.name.as_deref()?.rsplit('_').next());
        own == Some(name)
    }

    /// By Helm itself, and not just rendered by it.
    pub fn is_installed_as_release(self) -> bool {
        let kind = self.manager().and_then(|manager| manager.kind.as_deref());
        self.is_managed_by(Tool::Helm) || kind == Some("HelmRelease")
    }

    pub fn is_from_a_chart(self) -> bool {
        let is_marked = self.manifest.labels.values().any(|value| value == "Helm");
        self.is_installed_as_release() || is_marked || self.chart().is_some()
    }

    /// The label has the version too, as in `shop-1.2.0-rc.1`.
    pub fn chart(self) -> Option<&'a str> {
        let labels = &self.manifest.labels;
        let label = labels.get("helm.sh/chart").or(labels.get("chart"))?;
        let is_version = |text: &str| {
            let text = text.trim_start_matches('v');
            text.split_once('.')
                .is_some_and(|(major, _)| major.parse::<u64>().is_ok())
        };
        let dash = label
            .match_indices('-')
            .find(|(dash, _)| is_version(&label[dash + 1..]));
        Some(dash.map_or(label.as_str(), |(dash, _)| &label[..dash]))
    }
}

pub fn amount(node: &Node) -> Option<Quantity> {
    node.text()?.parse().ok()
}
