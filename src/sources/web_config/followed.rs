//! A web configuration that follows its files, so that certificates and users change without a restart.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::config::{Tls, WebConfig};
use super::error::{Fault, WebConfigError};
use super::files::ConfigFiles;
use super::wire;

pub struct FollowedConfig {
    path: PathBuf,
    files: ConfigFiles,
    in_force: Arc<WebConfig>,
    /// Whether the last reload succeeded.
    is_valid: bool,
}

impl FollowedConfig {
    pub fn load(path: &Path) -> Result<Self, WebConfigError> {
        let mut followed = Self {
            path: path.to_owned(),
            files: ConfigFiles::beside(path),
            in_force: Arc::default(),
            is_valid: false,
        };
        followed.reload()?;
        Ok(followed)
    }

    pub fn in_force(&self) -> Arc<WebConfig> {
        Arc::clone(&self.in_force)
    }

    /// Whether any file differs from what the last reload read, or the certificate that it accepted has expired since.
    pub fn needs_reload(&self) -> bool {
        let has_expired = || self.in_force.tls.as_ref().is_some_and(Tls::has_expired);
        self.files.have_changed() || self.is_valid && has_expired()
    }

    /// After an error the last valid configuration stays in force: a certificate and its key seldom change at once.
    pub fn reload(&mut self) -> Result<(), WebConfigError> {
        let config = self.read();
        self.is_valid = config.is_ok();
        let config = config.map_err(|fault| WebConfigError {
            path: self.path.clone(),
            fault,
        })?;
        self.in_force = Arc::new(config);
        Ok(())
    }

    fn read(&mut self) -> Result<WebConfig, Fault> {
        self.files = ConfigFiles::beside(&self.path);
        let sections = wire::parse(&self.files.text(&self.path)?)?;
        let config = WebConfig::of(sections, &mut self.files)?;
        // While a file is saved it is empty or cut short for a moment, which must not let everyone in.
        let is_dropped = |old: &&str| config.protections().all(|new| new != *old);
        match self.in_force.protections().find(is_dropped) {
            Some(dropped) => Err(Fault::Weakened(dropped)),
            None => Ok(config),
        }
    }
}
