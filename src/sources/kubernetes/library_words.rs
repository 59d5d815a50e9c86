//! What the Kubernetes client says of credentials. Its own words quote files, commands and their output.

use kube::client::{AuthError, RustlsTlsError};
use kube::config::{KubeconfigError, LoadDataError};

pub fn of_kubeconfig(error: &KubeconfigError) -> String {
    match error {
        KubeconfigError::ReadConfig(cause, _) => cause.to_string(),
        KubeconfigError::Parse(cause) => match cause.location() {
            Some(place) => format!(
                "it is not valid at line {}, column {}",
                place.line(),
                place.column()
            ),
            None => "it is not YAML in the form that kubectl writes".to_owned(),
        },
        KubeconfigError::LoadCertificateAuthority(cause) => of_data("certificate-authority", cause),
        KubeconfigError::LoadClientCertificate(cause) => of_data("client-certificate", cause),
        KubeconfigError::LoadClientKey(cause) => of_data("client-key", cause),
        other => other.to_string(),
    }
}

fn of_data(key: &str, error: &LoadDataError) -> String {
    match error {
        LoadDataError::DecodeBase64(_) => format!("{key}-data is not base64"),
        LoadDataError::ReadFile(cause, _) => {
            format!("cannot read the file that {key} names: {cause}")
        }
        LoadDataError::NoBase64DataOrFile => format!("it has neither {key} nor {key}-data"),
    }
}

pub fn of_client(error: &kube::Error) -> String {
    match error {
        kube::Error::Auth(cause) => of_auth(cause),
        kube::Error::InferKubeconfig(cause) => of_kubeconfig(cause),
        kube::Error::RustlsTls(RustlsTlsError::InvalidIdentityPem(_)) => {
            "the client's certificate or key is not in PEM format".to_owned()
        }
        kube::Error::ProxyProtocolUnsupported { .. }
        | kube::Error::ProxyProtocolDisabled { .. } => {
            "the proxy in proxy-url or $HTTPS_PROXY must start with http://, https:// or socks5://"
                .to_owned()
        }
        other => other.to_string(),
    }
}

pub fn of_auth(error: &AuthError) -> String {
    match error {
        AuthError::AuthExecRun { out, .. } => {
            let complaint = String::from_utf8_lossy(&out.stderr);
            match complaint.trim().lines().last() {
                Some(line) => format!("the credential plugin failed ({}): {line:.300}", out.status),
                None => format!("the credential plugin failed ({})", out.status),
            }
        }
        AuthError::AuthExecParse(_) => "the credential plugin printed no ExecCredential".to_owned(),
        AuthError::AuthExec(_) => "the auth-provider gave no token".to_owned(),
        AuthError::ReadTokenFile(cause, _) => {
            format!("cannot read the file that tokenFile names: {cause}")
        }
        other => other.to_string(),
    }
}
