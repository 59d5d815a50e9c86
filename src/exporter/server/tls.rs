//! The TLS handshake, and what it shows of the client.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsAcceptor;
use webpki::EndEntityCert;

use super::connections::progress::Socket;
use crate::sources::web_config::config::Tls;

/// The first byte of every TLS handshake, and of no HTTP request.
const HANDSHAKE_RECORD: u8 = 22;
/// For encrypted bytes that wait to be sent. It is one full record.
const SEND_BUFFER_BYTES: usize = 16 << 10;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    Plain,
    Tls(ClientCertificate),
}

/// One that fails verification never gets this far.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClientCertificate {
    Absent,
    /// It has none of `client_allowed_sans`.
    NotAllowed,
    Allowed,
}

/// Plain HTTP is taken even where TLS is on, so that probes need no change and other clients can be told why not.
pub async fn accept(socket: Socket, tls: Option<&Tls>) -> io::Result<(Box<dyn Stream>, Transport)> {
    match tls {
        // Boxed, so that a plain connection doesn't carry the room for a handshake.
        Some(tls) if starts_handshake(&socket).await => Box::pin(handshake(socket, tls)).await,
        _ => Ok((Box::new(socket), Transport::Plain)),
    }
}

async fn starts_handshake(socket: &Socket) -> bool {
    let mut first = [0];
    socket.stream.peek(&mut first).await.is_ok() && first == [HANDSHAKE_RECORD]
}

async fn handshake(socket: Socket, tls: &Tls) -> io::Result<(Box<dyn Stream>, Transport)> {
    let mut stream = TlsAcceptor::from(Arc::clone(&tls.server))
        .accept(socket)
        .await?;
    let (_, session) = stream.get_mut();
    session.set_buffer_limit(Some(SEND_BUFFER_BYTES));
    let certificate = match session.peer_certificates().and_then(<[_]>::first) {
        None => ClientCertificate::Absent,
        Some(leaf) if is_allowed(leaf, &tls.allowed_sans) => ClientCertificate::Allowed,
        Some(_) => ClientCertificate::NotAllowed,
    };
    Ok((Box::new(stream), Transport::Tls(certificate)))
}

fn is_allowed(certificate: &CertificateDer<'_>, allowed_sans: &[String]) -> bool {
    if allowed_sans.is_empty() {
        return true;
    }
    let Ok(certificate) = EndEntityCert::try_from(certificate) else {
        return false;
    };
    allowed_sans.iter().any(|name| has_san(&certificate, name))
}

/// Names are compared letter for letter, so a wildcard in a certificate stands for nothing but itself.
fn has_san(certificate: &EndEntityCert<'_>, name: &str) -> bool {
    if let Ok(address) = name.parse::<IpAddr>() {
        return certificate
            .verify_is_valid_for_subject_name(&address.into())
            .is_ok();
    }
    let mut names = certificate
        .valid_dns_names()
        .chain(certificate.valid_uri_names());
    names.any(|each| each == name)
}
