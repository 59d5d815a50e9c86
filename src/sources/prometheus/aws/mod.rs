//! Signs requests for Amazon's managed Prometheus.

mod credentials;
mod error;
mod profile;
mod signature;

use std::time::{Duration, Instant};

use axum::http::Uri;
use jiff::Timestamp;
use tokio::sync::Mutex;

use crate::sources::http::FORM;
use credentials::Credentials;
pub use error::AwsError;
use profile::{Profile, variable};
use signature::Post;

const SERVICE: &str = "aps";
/// Temporary credentials are handed out with at least ten minutes left.
const CREDENTIALS_KEPT: Duration = Duration::from_secs(300);

pub struct Signer {
    store: Uri,
    region: String,
    profile: Profile,
    credentials: Mutex<Option<(Instant, Credentials)>>,
}

impl Signer {
    pub fn new(store: &Uri) -> Result<Self, AwsError> {
        let profile = Profile::chosen()?;
        let region = region_in(store.host().unwrap_or_default())
            .or_else(|| variable("AWS_REGION"))
            .or_else(|| profile.setting("AWS_DEFAULT_REGION", "region"));
        Ok(Self {
            store: store.clone(),
            region: region.ok_or(AwsError::NoRegion)?,
            profile,
            credentials: Mutex::default(),
        })
    }

    /// `path` follows that of the store. The request must have the content type of a form.
    pub async fn headers_for_post(
        &self,
        path: &str,
        form: &str,
    ) -> Result<Vec<(&'static str, String)>, AwsError> {
        let mut kept = self.credentials.lock().await;
        kept.take_if(|(since, _)| since.elapsed() > CREDENTIALS_KEPT);
        let (_, credentials) = match &mut *kept {
            Some(kept) => kept,
            none => {
                let found = credentials::find(&self.profile, &self.region).await?;
                none.insert((Instant::now(), found))
            }
        };
        let post = Post {
            host: self.store.authority().map_or("", |host| host.as_str()),
            path: &format!("{}{path}", self.store.path().trim_end_matches('/')),
            content_type: Some(FORM),
            body: form,
        };
        Ok(post.sign(credentials, &self.region, SERVICE, Timestamp::now()))
    }
}

fn region_in(host: &str) -> Option<String> {
    let mut parts = host.split('.');
    parts.find(|part| part.starts_with("aps-workspaces"))?;
    parts.next().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_region_is_in_each_kind_of_address() {
        for host in [
            "aps-workspaces.us-east-2.amazonaws.com",
            "aps-workspaces-fips.us-east-2.api.aws",
            "vpce-0a1b.aps-workspaces.us-east-2.vpce.amazonaws.com",
        ] {
            assert_eq!(region_in(host).unwrap(), "us-east-2");
        }
        assert_eq!(region_in("metrics.example.com"), None);
    }
}
