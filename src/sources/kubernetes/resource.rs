//! A kind of object, as RBAC and URLs name it.

use std::fmt;
use std::ops::Deref;

use kube::Resource as _;
use kube::core::{ApiResource, DynamicObject, GroupVersionKind};

#[derive(Clone, Debug)]
pub struct Resource(ApiResource);

impl Resource {
    pub fn new(group: &str, version: &str, plural: &str) -> Self {
        // No request names the kind.
        let kind = GroupVersionKind::gvk(group, version, "");
        Self(ApiResource::from_gvk_with_plural(&kind, plural))
    }

    pub fn pods() -> Self {
        Self::new("", "v1", "pods")
    }

    pub fn nodes() -> Self {
        Self::new("", "v1", "nodes")
    }

    pub fn hpas() -> Self {
        Self::new("autoscaling", "v2", "horizontalpodautoscalers")
    }

    pub fn pod_metrics() -> Self {
        Self::new("metrics.k8s.io", "v1beta1", "pods")
    }

    /// As RBAC names it, such as `deployments/scale`.
    pub fn subresource(&self, name: &str) -> Self {
        let plural = format!("{}/{name}", self.plural);
        Self::new(&self.group, &self.version, &plural)
    }

    /// The path of its objects, inside `namespace` if there is one.
    pub fn path(&self, namespace: Option<&str>) -> String {
        DynamicObject::url_path(&self.0, namespace)
    }

    pub fn object_path(&self, namespace: Option<&str>, name: &str) -> String {
        format!("{}/{}", self.path(namespace), escape(name))
    }
}

impl Deref for Resource {
    type Target = ApiResource;

    fn deref(&self) -> &ApiResource {
        &self.0
    }
}

/// As in `deployments.apps`.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.group.is_empty() {
            return f.write_str(&self.plural);
        }
        write!(f, "{}.{}", self.plural, self.group)
    }
}

/// Text as one segment of a URL's path, or as a value in its query.
pub fn escape(text: &str) -> impl fmt::Display {
    const RESERVED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_');
    percent_encoding::utf8_percent_encode(text, RESERVED)
}
