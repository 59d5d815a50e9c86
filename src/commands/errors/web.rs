//! What is wrong with a web configuration file, in words.

use std::fmt::{self, Display, Formatter};

use crate::sources::web_config::error::{BCRYPT_COSTS, Fault, MAX_FILE_BYTES, WebConfigError};

impl std::error::Error for WebConfigError {}

impl Display for WebConfigError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "--web.config.file {}: {}",
            self.path.display(),
            self.fault
        )
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable { path, cause } => write!(f, "cannot read {}: {cause}", path.display()),
            Self::NotAFile(path) => write!(f, "{} is a folder, a pipe or a device. It must be a regular file", path.display()),
            Self::TooLarge(path) => write!(f, "{} is larger than the limit of {} MiB", path.display(), MAX_FILE_BYTES >> 20),
            Self::Syntax(cause) => f.write_str(cause),
            Self::Emptied => f.write_str("it has no settings left. To turn off all protection, restart the exporter"),
            Self::RateLimit => f.write_str("rate_limit is not supported. Remove it: --web.max-requests bounds the load"),
            Self::Http2 => f.write_str("http2: true is not supported, because memgap speaks only HTTP/1.1. Remove it"),
            Self::UnsupportedValue { key, value, supported } => write!(f, "{key}: {value:?} is not supported. Choose from {}", supported.join(", ")),
            Self::BadHeaderValue { header } => write!(f, "the value of the header {header} must be one line of text"),
            Self::NotBcrypt { user } => write!(f, "basic_auth_users: the password of {user:?} is not a bcrypt hash. `htpasswd -nBC 10 NAME` prints one after the colon"),
            Self::BcryptCost { user, cost } => write!(f, "basic_auth_users: the hash of {user:?} has a cost of {cost}. It must be from {} to {}", BCRYPT_COSTS.start(), BCRYPT_COSTS.end()),
            Self::ColonInUser { user } => write!(f, "basic_auth_users: {user:?} could never log in. Choose a name with no colon"),
            Self::Missing { key } => write!(f, "tls_server_config needs {key}_file or {key}"),
            Self::GivenTwice { key } => write!(f, "tls_server_config has both {key}_file and {key}. Remove one"),
            Self::NoCertificate { key } => write!(f, "{key}_file or {key} must hold whole PEM certificates, each from BEGIN CERTIFICATE to END CERTIFICATE"),
            Self::NoPrivateKey => f.write_str("key_file or key must hold a PEM private key with no passphrase: RSA of 2048 to 4096 bits, ECDSA P-256 or P-384, or Ed25519"),
            Self::KeyMismatch => f.write_str("the private key is not that of the certificate. Check key_file, and that the server's own certificate comes first in cert_file"),
            Self::BadCertificate(cause) => write!(f, "the server's certificate must be X.509 version 3, which openssl writes once it has a subjectAltName: {cause}"),
            Self::Unusable { key, cause } => write!(f, "{key} cannot be used: {cause}"),
            Self::VersionsReversed => f.write_str("min_version is above max_version"),
            Self::CaWithoutAuthType => f.write_str("client_ca_file has no effect by itself. Add client_auth_type: RequireAndVerifyClientCert"),
            Self::SansWithoutVerification => f.write_str("client_allowed_sans needs client_auth_type: RequireAndVerifyClientCert, since anyone can put a name in a certificate that isn't verified"),
            Self::NoSans => f.write_str("client_allowed_sans is empty, which would let nobody in. Add a name, or remove the key"),
            Self::EmailSan(name) => write!(f, "client_allowed_sans: the e-mail address {name:?} is not supported. Use a DNS name, an IP address or a URI"),
        }
    }
}
