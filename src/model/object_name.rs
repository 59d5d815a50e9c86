//! An object's name as people type it: `web`, `deploy/web`, `shop/web` or `shop/deploy/web`.

use std::fmt;
use std::str::FromStr;

use super::hpa::Hpa;

pub const HPA: &str = "HorizontalPodAutoscaler";
pub const SCALED_OBJECT: &str = "ScaledObject";

/// The kinds that aren't taken for a namespace, with kubectl's short names.
const KINDS: [(&str, &str); 14] = [
    ("CloneSet", "clone"),
    ("CronJob", "cj"),
    ("DaemonSet", "ds"),
    ("Deployment", "deploy"),
    ("DeploymentConfig", "dc"),
    (HPA, "hpa"),
    ("Job", "job"),
    ("Node", "no"),
    ("Pod", "po"),
    ("ReplicaSet", "rs"),
    ("ReplicationController", "rc"),
    ("Rollout", "ro"),
    (SCALED_OBJECT, "so"),
    ("StatefulSet", "sts"),
];

#[derive(Clone, Debug)]
pub struct ObjectName {
    /// What stands before the slashes. Each is a kind or a namespace, and only the object can settle which.
    prefixes: Vec<String>,
    pub name: String,
}

#[derive(Debug, thiserror::Error)]
#[error("write NAME, KIND/NAME or NAMESPACE/NAME, as in web, deploy/web or shop/web")]
pub struct NotAName;

impl ObjectName {
    pub fn is(&self, namespace: &str, kind: &str, name: &str) -> bool {
        let fits = |prefix: &String| prefix == namespace || is_kind(prefix, kind);
        self.name == name && self.prefixes.iter().all(fits)
    }

    /// By its own name, by its ScaledObject's, or by its target's with that one's kind.
    pub fn is_hpa(&self, hpa: &Hpa) -> bool {
        let (namespace, target) = (&hpa.namespace, &hpa.target);
        let scaled_object = hpa.scaled_object.as_deref();
        self.is(namespace, HPA, &hpa.name)
            || scaled_object.is_some_and(|name| self.is(namespace, SCALED_OBJECT, name))
            || self.has_kind(&target.kind) && self.is(namespace, &target.kind, &target.name)
    }

    pub fn has_kind(&self, kind: &str) -> bool {
        self.prefixes
            .last()
            .is_some_and(|prefix| is_kind(prefix, kind))
    }

    /// Whether it has this kind or none.
    pub fn may_be(&self, kind: &str) -> bool {
        self.has_kind(kind) || self.prefixes.len() == usize::from(self.namespace().is_some())
    }

    /// A namespace has neither capitals nor dots, so `Widget/web` and `widgets.example.com/web` have none.
    pub fn namespace(&self) -> Option<&str> {
        let is_a_kind = |text: &str| {
            text.contains(|c: char| c.is_uppercase() || c == '.')
                || KINDS.iter().any(|(kind, _)| is_kind(text, kind))
        };
        match &self.prefixes[..] {
            [only] if is_a_kind(only) => None,
            prefixes => prefixes.first().map(String::as_str),
        }
    }
}

/// As in `deploy`, `Deployment` or `deployments.apps`.
fn is_kind(text: &str, kind: &str) -> bool {
    let text = text.split('.').next().unwrap_or_default().to_lowercase();
    let singular = text.strip_suffix('s').unwrap_or(&text);
    KINDS.contains(&(kind, &text))
        || [&text, singular]
            .iter()
            .any(|each| each.eq_ignore_ascii_case(kind))
}

impl FromStr for ObjectName {
    type Err = NotAName;

    fn from_str(text: &str) -> Result<Self, NotAName> {
        let mut prefixes: Vec<String> = text.trim().split('/').map(str::to_owned).collect();
        // A URL or a header that was put in the wrong place may hold a secret, and must go no further.
        let is_valid = |part: &String| !part.is_empty() && !part.contains([' ', '\n', ':', '@']);
        if prefixes.len() > 3 || !prefixes.iter().all(is_valid) {
            return Err(NotAName);
        }
        let name = prefixes.pop().ok_or(NotAName)?;
        Ok(Self { prefixes, name })
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.prefixes
            .iter()
            .try_for_each(|prefix| write!(f, "{prefix}/"))?;
        f.write_str(&self.name)
    }
}
