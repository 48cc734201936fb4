//! `type: syslog`: an entry a message, over TCP, TLS, UDP or a Unix socket. Nothing acknowledges delivery.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use chrono::Local;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use url::Url;

use super::settings::Settings;
use super::store::{Batch, Delivery, Failure, Remedy, Store};
use crate::audit;
use crate::config::Detail;
use crate::model::{Status, Verdict, timestamp};
use crate::net::tls;
use crate::query::entry::Entry;
use crate::query::item::Item;
use crate::sys::socket;

/// rsyslog cuts a message at 8096 bytes, and takes the rest of one that came over TCP for further messages.
const MAX_MESSAGE: usize = 8000;
/// "Log audit".
const FACILITY: u8 = 13;

pub struct Syslog {
    transport: Transport,
    detail: Detail,
    timeout: Duration,
    host: String,
}

enum Transport {
    Tcp(Server),
    Tls(Server, Arc<ClientConfig>),
    Udp(Server),
    Unix(PathBuf),
}

struct Server {
    host: String,
    port: u16,
}

impl Syslog {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        const FORMS: &str = "the URL must start with tcp://, tls://, udp:// or unix://";
        let url = Url::parse(settings.required_url()?).context(FORMS)?;
        let server = |port| {
            let host = url.host_str().context(FORMS)?.trim_matches(['[', ']']).to_owned();
            anyhow::Ok(Server { host, port: url.port().unwrap_or(port) })
        };
        let transport = match url.scheme() {
            "tcp" => Transport::Tcp(server(514)?),
            "tls" => Transport::Tls(server(6514)?, Arc::new(tls::client(settings.ca_file.as_deref())?)),
            "udp" => Transport::Udp(server(514)?),
            "unix" => Transport::Unix(url.to_file_path().ok().context("write a socket as unix:///dev/log")?),
            _ => bail!(FORMS),
        };
        let host = crate::sinks::host_name().unwrap_or("-".into());
        Ok(Self { transport, detail: settings.detail, timeout: settings.timeout, host })
    }

    fn message(&self, item: &Item) -> Vec<u8> {
        let Entry { timestamp: time, action, outcome, security, .. } = &item.entry;
        let (warning, notice, info) = (4, 5, 6);
        let severity = match outcome.status {
            _ if security.verdict != Verdict::Pass && self.detail != Detail::Minimal => warning,
            Status::Success => info,
            _ => notice,
        };
        let priority = FACILITY * 8 + severity;
        let mut message = match self.transport {
            // Local daemons expect the older form, of RFC 3164.
            Transport::Unix(_) => {
                format!("<{priority}>{} pd: ", time.with_timezone(&Local).format("%b %e %H:%M:%S"))
            }
            _ if self.detail == Detail::Minimal => format!("<{priority}>1 {} - pd - - - ", timestamp(*time)),
            _ => format!("<{priority}>1 {} {} pd - {} - ", timestamp(*time), self.host, action.kind),
        }
        .into_bytes();
        audit::write_ascii(&mut message, item.json(self.detail).to_string().as_bytes());
        message
    }

    fn deliver(&self, messages: &[Vec<u8>]) -> io::Result<()> {
        let counted = || {
            messages.iter().flat_map(|message| [format!("{} ", message.len()).as_bytes(), message].concat())
        };
        match &self.transport {
            Transport::Tcp(server) => {
                let mut stream = server.connect(self.timeout)?;
                stream.write_all(&counted().collect::<Vec<_>>())?;
                await_close(stream)
            }
            Transport::Tls(server, config) => {
                let name = ServerName::try_from(server.host.clone()).map_err(io::Error::other)?;
                let client = ClientConnection::new(config.clone(), name).map_err(io::Error::other)?;
                let mut stream = StreamOwned::new(client, server.connect(self.timeout)?);
                stream.write_all(&counted().collect::<Vec<_>>())?;
                stream.conn.send_close_notify();
                stream.flush()?;
                await_close(stream.sock)
            }
            Transport::Udp(server) => {
                let mut addresses = server.addresses()?;
                // No handshake tells which of them listens, and daemons nearly always do on IPv4.
                addresses.sort_by_key(SocketAddr::is_ipv6);
                let socket = match addresses.first() {
                    Some(SocketAddr::V6(_)) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0))?,
                    _ => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?,
                };
                socket.connect(addresses.as_slice())?;
                messages.iter().try_for_each(|message| socket.send(message).map(drop))?;
                socket.take_error()?.map_or(Ok(()), Err)
            }
            Transport::Unix(path) => socket::send_datagrams(path, messages, self.timeout),
        }
    }
}

impl Store for Syslog {
    fn send(&mut self, batch: Batch) -> Result<Delivery, Failure> {
        let messages: Vec<_> = batch.items.iter().map(|item| self.message(item)).collect();
        if messages.iter().any(|message| message.len() > MAX_MESSAGE) {
            return Err(Failure::new(Remedy::Split, format!("a message is over {MAX_MESSAGE} bytes")));
        }
        let failed = |error| Failure::new(Remedy::Wait, format!("cannot reach the syslog server: {error}"));
        self.deliver(&messages).map(|()| Delivery::default()).map_err(failed)
    }

    fn batch_size(&self) -> usize {
        // A longer burst of datagrams overflows the receiver's buffer.
        if matches!(self.transport, Transport::Udp(_)) { 20 } else { 500 }
    }
}

impl Server {
    fn addresses(&self) -> io::Result<Vec<SocketAddr>> {
        Ok((self.host.as_str(), self.port).to_socket_addrs()?.collect())
    }

    fn connect(&self, timeout: Duration) -> io::Result<TcpStream> {
        let mut stream = Err(io::Error::other("the host has no address"));
        for address in self.addresses()? {
            stream = stream.or_else(|_| TcpStream::connect_timeout(&address, timeout));
        }
        let stream = stream?;
        stream.set_write_timeout(Some(timeout))?;
        stream.set_read_timeout(Some(timeout.min(Duration::from_secs(2))))?;
        Ok(stream)
    }
}

/// The nearest thing to an acknowledgement: a server that closes with bytes unread resets the connection.
fn await_close(stream: TcpStream) -> io::Result<()> {
    stream.shutdown(Shutdown::Write)?;
    match io::copy(&mut stream.take(1 << 16), &mut io::sink()) {
        Err(error) if !matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => {
            Err(error)
        }
        _ => Ok(()),
    }
}
