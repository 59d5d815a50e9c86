//! Reads the certificates and the key that `tls_server_config` gives.

use std::path::PathBuf;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use webpki::{EndEntityCert, KeyUsage};

use super::error::Fault;
use super::files::ConfigFiles;
use super::wire::TlsSection;
use crate::model::secrets::is_contents;

/// The server's own chain and key.
pub fn identity(
    section: &TlsSection,
    files: &mut ConfigFiles,
) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>), Fault> {
    let chain = pem("cert", &section.cert, &section.cert_file, files)?;
    let chain = chain.ok_or(Fault::Missing { key: "cert" })?;
    let key = pem("key", &section.key, &section.key_file, files)?;
    let key = key.ok_or(Fault::Missing { key: "key" })?;
    let chain = certificates("cert", &chain)?;
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| Fault::NoPrivateKey)?;
    Ok((chain, key))
}

/// PEM text, which stands either under `key` or in the file that `KEY_file` names.
pub fn pem(
    key: &'static str,
    inline: &Option<String>,
    path: &Option<PathBuf>,
    files: &mut ConfigFiles,
) -> Result<Option<String>, Fault> {
    match (inline, path) {
        (Some(_), Some(_)) => Err(Fault::GivenTwice { key }),
        (Some(text), None) => Ok(Some(text.to_owned())),
        (None, Some(path)) => files.named(path).map(Some).map_err(|fault| match fault {
            Fault::Unreadable { cause, .. } if key == "key" || is_contents(path) => {
                Fault::UnreadableSecret { key, cause }
            }
            other => other,
        }),
        (None, None) => Ok(None),
    }
}

pub fn certificates(key: &'static str, pem: &str) -> Result<Vec<CertificateDer<'static>>, Fault> {
    match CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(Fault::NoCertificate { key }),
    }
}

pub fn bad_identity(error: rustls::Error) -> Fault {
    match error {
        rustls::Error::InconsistentKeys(_) => Fault::KeyMismatch,
        rustls::Error::InvalidCertificate(_) => Fault::BadCertificate(error.to_string()),
        _ => Fault::NoPrivateKey,
    }
}

pub fn has_expired(certificate: &CertificateDer<'_>) -> bool {
    let Ok(certificate) = EndEntityCert::try_from(certificate) else {
        return false;
    };
    // With no authorities this always fails, but the dates are checked first.
    let usage = KeyUsage::server_auth();
    let verdict = certificate.verify_for_usage(&[], &[], &[], UnixTime::now(), usage, None, None);
    matches!(
        verdict,
        Err(webpki::Error::CertExpired { .. } | webpki::Error::InvalidCertValidity)
    )
}
