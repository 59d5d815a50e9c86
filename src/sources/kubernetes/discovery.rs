//! Finds the resource behind a kind, asking the API server for each document once.
//!
//! `kube::discovery` fetches every version of a group and fails if any does. An adapter's lists each of its metrics.

use std::collections::HashMap;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};
use serde::de::DeserializeOwned;
use tokio::sync::{Mutex, OnceCell};

use super::api::Api;
use super::error::{ApiError, Cause, Requested};
use super::resource::{Resource, escape};

/// It remembers failures too, so make a new one for each sync.
pub struct Discovery {
    api: Api,
    groups: Cache<APIGroup>,
    resources: Cache<APIResourceList>,
}

impl Discovery {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            groups: Cache(Mutex::default()),
            resources: Cache(Mutex::default()),
        }
    }

    /// Like the HPA controller, it goes by the group and the kind, and pays no heed to the version.
    pub async fn resource_of(&self, group: &str, kind: &str) -> Result<Resource, ApiError> {
        let versions = match self.versions(group).await {
            Err(error) if error.cause == Cause::NotFound => Vec::new(),
            versions => versions?,
        };
        for version in versions {
            let no_resource = Resource::new(group, &version, "").path(None);
            let path = no_resource.trim_end_matches('/').to_owned();
            let list = self.resources.get(&self.api, path).await?;
            let mut resources = list.resources.iter();
            // A subresource such as `deployments/status` has its parent's kind.
            let found = resources.find(|each| each.kind == kind && !each.name.contains('/'));
            if let Some(found) = found {
                return Ok(Resource::new(group, &version, &found.name));
            }
        }
        let any_of_group = Requested::Resource(Resource::new(group, "", "*"));
        let request = self.api.request("get", any_of_group);
        Err(request.failed(Cause::UnknownKind, kind))
    }

    /// The preferred one comes first.
    pub async fn versions(&self, group: &str) -> Result<Vec<String>, ApiError> {
        if group.is_empty() {
            return Ok(vec!["v1".to_owned()]);
        }
        let path = format!("/apis/{}", escape(group));
        let found = self.groups.get(&self.api, path).await?;
        let versions = found.preferred_version.iter().chain(&found.versions);
        Ok(versions.map(|each| each.version.clone()).collect())
    }
}

/// Documents by path. One that hangs holds up only those who need it.
struct Cache<T>(Mutex<HashMap<String, Arc<Fetched<T>>>>);

type Fetched<T> = OnceCell<Result<Arc<T>, ApiError>>;

impl<T: DeserializeOwned> Cache<T> {
    async fn get(&self, api: &Api, path: String) -> Result<Arc<T>, ApiError> {
        let cell = Arc::clone(self.0.lock().await.entry(path.clone()).or_default());
        cell.get_or_init(|| api.get_path(&path)).await.clone()
    }
}
