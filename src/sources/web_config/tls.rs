//! Turns `tls_server_config` into rustls's settings.

use std::fmt::Display;
use std::sync::Arc;

use rustls::crypto::ring::{self, cipher_suite, kx_group};
use rustls::crypto::{CryptoProvider, SupportedKxGroup};
use rustls::pki_types::CertificateDer;
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{NoClientAuth, NoServerSessionStorage, WebPkiClientVerifier};
use rustls::version::{TLS12, TLS13};
use rustls::{RootCertStore, ServerConfig, SupportedCipherSuite, SupportedProtocolVersion};

use super::certificates::{bad_identity, certificates, has_expired, identity, pem};
use super::error::Fault;
use super::files::ConfigFiles;
use super::unverified::AnyIssuer;
use super::wire::{TlsSection, choose};

pub struct Tls {
    /// Its handshake lets in a client with no certificate, because the kubelet's probes have none.
    pub server: Arc<ServerConfig>,
    pub requires_certificate: bool,
    pub(super) requires_known_issuer: bool,
    /// A client's certificate must have one of these names, if there are any.
    pub allowed_sans: Vec<String>,
    own_certificate: Option<CertificateDer<'static>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ClientAuth {
    None,
    Request,
    RequireAny,
    VerifyIfGiven,
    RequireAndVerify,
}

const CLIENT_AUTH_TYPES: &[(&str, ClientAuth)] = &[
    ("NoClientCert", ClientAuth::None),
    ("RequestClientCert", ClientAuth::Request),
    ("RequireAnyClientCert", ClientAuth::RequireAny),
    ("VerifyClientCertIfGiven", ClientAuth::VerifyIfGiven),
    ("RequireAndVerifyClientCert", ClientAuth::RequireAndVerify),
];

impl Tls {
    pub(super) fn of(section: &TlsSection, files: &mut ConfigFiles) -> Result<Self, Fault> {
        let client_auth = match &section.client_auth_type {
            Some(name) => choose("client_auth_type", name, CLIENT_AUTH_TYPES)?,
            None => ClientAuth::None,
        };
        let allowed_sans = allowed_sans(section, client_auth)?;
        let versions = versions(section)?;
        let provider = Arc::new(provider(section)?);
        let verifier = client_verifier(section, client_auth, &provider, files)?;
        let (chain, key) = identity(section, files)?;
        let own_certificate = chain.first().cloned();
        if own_certificate.as_ref().is_some_and(has_expired) {
            return Err(Fault::Expired);
        }

        let mut server = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions)
            .map_err(|error| unusable("cipher_suites", error))?
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain, key)
            .map_err(bad_identity)?;
        server.ignore_client_order = section.prefer_server_cipher_suites.unwrap_or(true);
        // A resumed session would skip the check of a client's certificate, which may have expired since.
        server.session_storage = Arc::new(NoServerSessionStorage {});
        server.send_tls13_tickets = 0;
        Ok(Self {
            server: Arc::new(server),
            requires_certificate: matches!(
                client_auth,
                ClientAuth::RequireAny | ClientAuth::RequireAndVerify
            ),
            requires_known_issuer: client_auth == ClientAuth::RequireAndVerify,
            allowed_sans,
            own_certificate,
        })
    }

    pub(super) fn has_expired(&self) -> bool {
        self.own_certificate.as_ref().is_some_and(has_expired)
    }
}

fn allowed_sans(section: &TlsSection, client_auth: ClientAuth) -> Result<Vec<String>, Fault> {
    let Some(names) = &section.client_allowed_sans else {
        return Ok(Vec::new());
    };
    if client_auth != ClientAuth::RequireAndVerify {
        return Err(Fault::SansWithoutVerification);
    }
    if names.is_empty() {
        return Err(Fault::NoSans);
    }
    if let Some(email) = names
        .iter()
        .find(|name| name.contains('@') && !name.contains(':'))
    {
        return Err(Fault::EmailSan(email.clone()));
    }
    Ok(names.clone())
}

fn versions(section: &TlsSection) -> Result<Vec<&'static SupportedProtocolVersion>, Fault> {
    let positions = [("TLS12", 0), ("TLS13", 1)];
    let position = |key, name: &Option<String>, default| {
        choose(key, name.as_deref().unwrap_or(default), &positions)
    };
    let min = position("min_version", &section.min_version, "TLS12")?;
    let max = position("max_version", &section.max_version, "TLS13")?;
    if min > max {
        return Err(Fault::VersionsReversed);
    }
    Ok([&TLS12, &TLS13][min..=max].to_vec())
}

fn provider(section: &TlsSection) -> Result<CryptoProvider, Fault> {
    // It has no post-quantum key exchange, but the other provider would be a second cryptography library beside kube's.
    #[expect(deprecated)]
    let mut provider = ring::default_provider();
    let suites = section.cipher_suites.as_deref().unwrap_or_default();
    if !suites.is_empty() {
        // As in other exporters, the list chooses only among the suites of TLS 1.2.
        provider
            .cipher_suites
            .retain(|suite| suite.version() == &TLS13);
        for name in suites {
            provider.cipher_suites.push(cipher_suite(name)?);
        }
    }
    let curves = section.curve_preferences.as_deref().unwrap_or_default();
    if !curves.is_empty() {
        provider.kx_groups = curves
            .iter()
            .map(|name| curve(name))
            .collect::<Result<_, _>>()?;
    }
    Ok(provider)
}

/// By Go's name for it.
fn cipher_suite(name: &str) -> Result<SupportedCipherSuite, Fault> {
    let mut choices = vec![
        (
            "TLS_AES_128_GCM_SHA256",
            cipher_suite::TLS13_AES_128_GCM_SHA256,
        ),
        (
            "TLS_AES_256_GCM_SHA384",
            cipher_suite::TLS13_AES_256_GCM_SHA384,
        ),
        (
            "TLS_CHACHA20_POLY1305_SHA256",
            cipher_suite::TLS13_CHACHA20_POLY1305_SHA256,
        ),
    ];
    // Those of TLS 1.2 have the same names in rustls.
    for &suite in ring::ALL_CIPHER_SUITES {
        if suite.version() == &TLS12 {
            choices.extend(suite.suite().as_str().map(|name| (name, suite)));
        }
    }
    choose("cipher_suites", name, &choices)
}

fn curve(name: &str) -> Result<&'static dyn SupportedKxGroup, Fault> {
    let choices = [
        ("X25519", kx_group::X25519),
        ("CurveP256", kx_group::SECP256R1),
        ("CurveP384", kx_group::SECP384R1),
    ];
    choose("curve_preferences", name, &choices)
}

fn client_verifier(
    section: &TlsSection,
    client_auth: ClientAuth,
    provider: &Arc<CryptoProvider>,
    files: &mut ConfigFiles,
) -> Result<Arc<dyn ClientCertVerifier>, Fault> {
    let authorities = pem(
        "client_ca",
        &section.client_ca,
        &section.client_ca_file,
        files,
    )?;
    match (client_auth, authorities) {
        (ClientAuth::None, None) => Ok(Arc::new(NoClientAuth)),
        (ClientAuth::None, Some(_)) => Err(Fault::CaWithoutAuthType),
        (ClientAuth::Request | ClientAuth::RequireAny, _) => Ok(Arc::new(AnyIssuer(
            provider.signature_verification_algorithms,
        ))),
        (_, None) => Err(Fault::Missing { key: "client_ca" }),
        (_, Some(authorities)) => issued_by(&authorities, provider),
    }
}

fn issued_by(
    authorities: &str,
    provider: &Arc<CryptoProvider>,
) -> Result<Arc<dyn ClientCertVerifier>, Fault> {
    let mut roots = RootCertStore::empty();
    for authority in certificates("client_ca", authorities)? {
        roots
            .add(authority)
            .map_err(|error| unusable("client_ca_file", error))?;
    }
    WebPkiClientVerifier::builder_with_provider(Arc::new(roots), Arc::clone(provider))
        .allow_unauthenticated()
        .build()
        .map_err(|error| unusable("client_ca_file", error))
}

fn unusable(key: &'static str, cause: impl Display) -> Fault {
    Fault::Unusable {
        key,
        cause: cause.to_string(),
    }
}
