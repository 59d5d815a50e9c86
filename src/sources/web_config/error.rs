//! What can be wrong with a web configuration.

use std::io;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::model::secrets::shown_path;

pub const MAX_FILE_BYTES: u64 = 1 << 20;
/// Each step doubles the work, and 16 takes seconds for one password.
pub const BCRYPT_COSTS: RangeInclusive<u32> = 4..=16;

#[derive(Debug, thiserror::Error)]
#[error("--web.config.file {}: {fault}", shown_path(.path))]
pub struct WebConfigError {
    pub path: PathBuf,
    pub fault: Fault,
}

/// A `key` is spelled as in the file.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot read {}: {cause}", shown_path(.path))]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{0} is a folder, a pipe or a device. It must be a regular file")]
    NotAFile(PathBuf),
    /// With no path, since what stands there may be the key itself.
    #[error(
        "cannot read {key}_file: {cause}. It takes a path, and the PEM text itself goes under {key}"
    )]
    UnreadableSecret { key: &'static str, cause: io::Error },
    #[error("{0} is larger than the limit of {limit} MiB", limit = MAX_FILE_BYTES >> 20)]
    TooLarge(PathBuf),
    /// Bad YAML, or a key or type that the format doesn't have.
    #[error("{0}")]
    Syntax(String),
    #[error("it no longer asks for {0}. If that is meant, restart the exporter")]
    Weakened(&'static str),
    #[error("rate_limit is not supported. Remove it: --web.max-requests bounds the load")]
    RateLimit,
    #[error("http2: true is not supported, because memgap speaks only HTTP/1.1. Remove it")]
    Http2,
    #[error("{key}: {value:?} is not supported. Choose from {}", .supported.join(", "))]
    UnsupportedValue {
        key: &'static str,
        value: String,
        supported: Vec<&'static str>,
    },
    #[error("the value of the header {header} must be one line of text")]
    BadHeaderValue { header: &'static str },
    #[error(
        "basic_auth_users: the password of {user:?} is not a bcrypt hash. `htpasswd -nBC 10 NAME` prints one after the colon"
    )]
    NotBcrypt { user: String },
    #[error(
        "basic_auth_users: the hash of {user:?} has a cost of {cost}. It must be from {} to {}", BCRYPT_COSTS.start(), BCRYPT_COSTS.end()
    )]
    BcryptCost { user: String, cost: u32 },
    #[error(
        "basic_auth_users: the name that starts with {user:?} has a colon, so it could never log in. Write NAME: HASH, with a space"
    )]
    ColonInUser { user: String },
    #[error("tls_server_config needs {key}_file or {key}")]
    Missing { key: &'static str },
    /// Both `key` and `key_file` are set, or the like.
    #[error("tls_server_config has both {key}_file and {key}. Remove one")]
    GivenTwice { key: &'static str },
    #[error(
        "{key}_file or {key} must hold whole PEM certificates, each from BEGIN CERTIFICATE to END CERTIFICATE"
    )]
    NoCertificate { key: &'static str },
    #[error(
        "key_file or key must hold a PEM private key with no passphrase: RSA of 2048 to 4096 bits, ECDSA P-256 or P-384, or Ed25519"
    )]
    NoPrivateKey,
    #[error(
        "the private key is not that of the certificate. Check key_file, and that the server's own certificate comes first in cert_file"
    )]
    KeyMismatch,
    #[error("the server's certificate has expired. Renew it")]
    Expired,
    #[error(
        "the server's certificate must be X.509 version 3, which openssl writes once it has a subjectAltName: {0}"
    )]
    BadCertificate(String),
    /// rustls can't use what `key` holds.
    #[error("{key} cannot be used: {cause}")]
    Unusable { key: &'static str, cause: String },
    #[error("min_version is above max_version")]
    VersionsReversed,
    #[error(
        "client_ca_file has no effect by itself. Add client_auth_type: RequireAndVerifyClientCert"
    )]
    CaWithoutAuthType,
    #[error(
        "client_allowed_sans needs client_auth_type: RequireAndVerifyClientCert, since anyone can put a name in a certificate that isn't verified"
    )]
    SansWithoutVerification,
    #[error(
        "client_allowed_sans is empty, which would let nobody in. Add a name, or remove the key"
    )]
    NoSans,
    #[error(
        "client_allowed_sans: the e-mail address {0:?} is not supported. Use a DNS name, an IP address or a URI"
    )]
    EmailSan(String),
}
