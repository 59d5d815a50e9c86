//! Finds the cluster and the credentials by kubectl's rules.

use std::env;
use std::io::ErrorKind;
use std::path::PathBuf;

use kube::config::{
    AuthInfo, Config, Context, KubeConfigOptions, Kubeconfig, KubeconfigError, NamedContext,
};

pub use super::config_error::{ConfigError, KubeconfigFiles};

/// kubectl's flags of the same names.
#[derive(clap::Args)]
pub struct Overrides {
    /// The kubeconfig file, in place of $KUBECONFIG, ~/.kube/config or the pod's service account
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,

    /// The kubeconfig's cluster to use, in place of the context's
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,

    /// The kubeconfig's user to use, in place of the context's
    #[arg(long, value_name = "NAME")]
    user: Option<String>,

    /// Impersonate this user, or a service account as system:serviceaccount:NAMESPACE:NAME
    #[arg(long = "as", value_name = "USER")]
    as_user: Option<String>,

    /// With --as, impersonate this group too. Repeatable
    #[arg(long = "as-group", value_name = "GROUP", requires = "as_user")]
    as_groups: Vec<String>,
}

pub fn runs_in_a_pod() -> bool {
    env::var_os("KUBERNETES_SERVICE_HOST").is_some()
}

impl Overrides {
    pub fn files(&self) -> KubeconfigFiles {
        if let Some(path) = &self.kubeconfig {
            return KubeconfigFiles::Named(path.clone());
        }
        let list = env::var_os("KUBECONFIG").unwrap_or_default();
        let mut paths: Vec<PathBuf> = env::split_paths(&list).collect();
        paths.retain(|path| !path.as_os_str().is_empty());
        if paths.is_empty() {
            return KubeconfigFiles::Default;
        }
        KubeconfigFiles::Listed(paths)
    }

    /// From the kubeconfig, or in a pod that has none, from its service account.
    pub async fn config(&self) -> Result<Config, ConfigError> {
        let mut config = match self.files().read()? {
            Some(kubeconfig) => self.choose(kubeconfig).await?,
            None if runs_in_a_pod() && !self.names_an_entry() => {
                Config::incluster().map_err(|error| ConfigError::NoServiceAccount(error.into()))?
            }
            None => return Err(ConfigError::Missing(self.files())),
        };
        if self.as_user.is_some() {
            config.auth_info.impersonate.clone_from(&self.as_user);
        }
        if !self.as_groups.is_empty() {
            config.auth_info.impersonate_groups = Some(self.as_groups.clone());
        }
        Ok(config)
    }

    /// As they would be given to kubectl.
    pub fn flags(&self) -> Vec<String> {
        let kubeconfig = self.kubeconfig.iter().flat_map(std::path::absolute);
        let kubeconfig = kubeconfig.map(|path| format!("--kubeconfig={}", path.display()));
        let names = [
            ("context", self.context.as_slice()),
            ("cluster", self.cluster.as_slice()),
            ("user", self.user.as_slice()),
            ("as", self.as_user.as_slice()),
            ("as-group", &self.as_groups),
        ];
        let mut flags = Vec::from_iter(kubeconfig);
        for (flag, values) in names {
            flags.extend(values.iter().map(|value| format!("--{flag}={value}")));
        }
        flags
    }

    fn names_an_entry(&self) -> bool {
        self.context.is_some() || self.cluster.is_some() || self.user.is_some()
    }

    async fn choose(&self, mut kubeconfig: Kubeconfig) -> Result<Config, ConfigError> {
        let context = self.context_in(&kubeconfig)?;
        let has_scheme = self.add_scheme(&mut kubeconfig, &context.cluster)?;
        kubeconfig.current_context = Some(String::new());
        kubeconfig.contexts = vec![NamedContext {
            context: Some(context),
            ..NamedContext::default()
        }];
        let options = KubeConfigOptions::default();
        let config = Config::from_custom_kubeconfig(kubeconfig, &options).await;
        let mut config =
            config.map_err(|error| ConfigError::Unusable(self.files(), error.into()))?;
        if !has_scheme {
            // Nobody asked for plain HTTP, so no token may travel over it. kubectl sends none either.
            config.auth_info = AuthInfo::default();
        }
        Ok(config)
    }

    /// With the cluster and the user that override its own.
    fn context_in(&self, kubeconfig: &Kubeconfig) -> Result<Context, ConfigError> {
        let contexts = &kubeconfig.contexts;
        let known: Vec<String> = contexts.iter().map(|each| each.name.clone()).collect();
        let chosen = self.context.as_ref();
        let mut context = match chosen.or(kubeconfig.current_context.as_ref()) {
            Some(name) => {
                let index = self.position("context", name, known)?;
                contexts[index].context.clone().unwrap_or_default()
            }
            None if self.cluster.is_some() => Context::default(),
            None => return Err(ConfigError::NoCurrentContext(self.files(), known)),
        };
        if let Some(cluster) = &self.cluster {
            context.cluster.clone_from(cluster);
        }
        if let Some(user) = &self.user {
            let known = kubeconfig.auth_infos.iter().map(|each| each.name.clone());
            self.position("user", user, known.collect())?;
            context.user = Some(user.clone());
        }
        context.namespace.take_if(|name| name.is_empty());
        Ok(context)
    }

    /// kubectl takes `host:port` for plain HTTP. Returns whether the server had a scheme already.
    fn add_scheme(&self, kubeconfig: &mut Kubeconfig, name: &str) -> Result<bool, ConfigError> {
        let known = kubeconfig.clusters.iter().map(|each| each.name.clone());
        let index = self.position("cluster", name, known.collect())?;
        let cluster = kubeconfig.clusters[index].cluster.get_or_insert_default();
        let server = cluster.server.get_or_insert_default();
        if server.contains("://") {
            return Ok(true);
        }
        if server.is_empty() || server.trim_end_matches('/').contains('/') {
            return Err(ConfigError::BadServer(self.files(), server.clone()));
        }
        server.insert_str(0, "http://");
        Ok(false)
    }

    fn position(
        &self,
        entry: &'static str,
        name: &str,
        known: Vec<String>,
    ) -> Result<usize, ConfigError> {
        let index = known.iter().position(|each| each == name);
        index.ok_or_else(|| ConfigError::NoSuchEntry {
            files: self.files(),
            entry,
            name: name.to_owned(),
            known,
        })
    }
}

impl KubeconfigFiles {
    /// Whether the user has a kubeconfig, or at least meant to.
    pub fn are_set(&self) -> bool {
        !matches!(self, Self::Default) || self.paths().iter().any(|path| path.exists())
    }

    fn paths(&self) -> Vec<PathBuf> {
        match self {
            Self::Named(path) => vec![path.clone()],
            Self::Listed(paths) => paths.clone(),
            Self::Default => Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
        }
    }

    /// Merged, with the first file to set a thing winning. Only a file that was named by itself must exist.
    fn read(&self) -> Result<Option<Kubeconfig>, ConfigError> {
        let unusable = |error| ConfigError::Unusable(self.clone(), Box::new(error));
        let mut merged: Option<Kubeconfig> = None;
        for path in self.paths() {
            let mut file = match Kubeconfig::read_from(path) {
                Err(KubeconfigError::ReadConfig(error, _))
                    if error.kind() == ErrorKind::NotFound && !matches!(self, Self::Named(_)) =>
                {
                    continue;
                }
                file => file.map_err(unusable)?,
            };
            drop_empty_values(&mut file);
            merged = Some(merged.unwrap_or_default().merge(file).map_err(unusable)?);
        }
        Ok(merged)
    }
}

/// To kubectl an empty string is an unset one, and it writes `current-context: ""` itself.
fn drop_empty_values(file: &mut Kubeconfig) {
    let mut values = vec![
        &mut file.current_context,
        &mut file.kind,
        &mut file.api_version,
    ];
    for cluster in file.clusters.iter_mut().flat_map(|each| &mut each.cluster) {
        values.push(&mut cluster.certificate_authority_data);
        values.push(&mut cluster.tls_server_name);
    }
    for value in values {
        value.take_if(|text| text.is_empty());
    }
}
