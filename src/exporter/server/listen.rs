//! Listening addresses, in the forms that Prometheus exporters accept.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use anyhow::{Result, anyhow};
use tokio::net::{TcpListener, TcpSocket};

/// Socket buffers count against the container's limit, and left alone they grow to megabytes for a slow reader.
const SEND_BUFFER_BYTES: u32 = 128 << 10;
const BACKLOG: u32 = 1024;

#[derive(Clone, Debug)]
pub struct Address {
    text: String,
    /// The first that can be bound is used.
    candidates: Vec<SocketAddr>,
}

impl FromStr for Address {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let candidates = resolve(text).map_err(|error| {
            anyhow!("{error}: write :10078, 127.0.0.1:10078, [::1]:10078 or localhost:10078")
        })?;
        Ok(Self {
            text: text.to_owned(),
            candidates,
        })
    }
}

fn resolve(text: &str) -> io::Result<Vec<SocketAddr>> {
    let Some(Ok(port)) = text.strip_prefix(':').map(str::parse::<u16>) else {
        return Ok(text.to_socket_addrs()?.collect());
    };
    // IPv6 takes IPv4 too, but some nodes have it turned off.
    Ok(vec![
        (Ipv6Addr::UNSPECIFIED, port).into(),
        (Ipv4Addr::UNSPECIFIED, port).into(),
    ])
}

impl Address {
    pub fn bind(&self) -> Result<TcpListener> {
        let mut failure = io::Error::from(ErrorKind::AddrNotAvailable);
        for &candidate in &self.candidates {
            match bind(candidate) {
                Ok(listener) => return Ok(listener),
                Err(error) => failure = error,
            }
            if failure.kind() == ErrorKind::AddrInUse {
                break;
            }
        }
        Err(anyhow!(
            "cannot listen on {}: {failure}. Choose another address with --web.listen-address",
            self.text
        ))
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    socket.set_send_buffer_size(SEND_BUFFER_BYTES)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
