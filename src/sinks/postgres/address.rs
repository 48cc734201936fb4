//! Where the server is and how to log in, from a connection string and libpq's variables.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rustls::version::{TLS12, TLS13};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, LoadBalanceHosts, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::encryption::{self, Check};
use super::keys::Keys;
use crate::sinks::Settings;
use crate::sys::{disk, random};

/// Where Debian, and PostgreSQL's own builds, put the server's socket.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
const DEFAULT_PORT: u16 = 5432;
const IS_READ_ONLY: &str = "current_setting('transaction_read_only')::bool";
const IS_STANDBY: &str = "pg_is_in_recovery()";

pub struct Address {
    /// In the order in which they are tried.
    pub servers: Vec<Server>,
    /// `target_session_attrs`, as SQL conditions. Every server is tried for one before any is tried for the next.
    pub wanted: Vec<Option<String>>,
    /// For connecting to one server, and for each statement.
    pub timeout: Duration,
}

pub struct Server {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

impl Address {
    pub fn of(settings: &Settings) -> anyhow::Result<Self> {
        let keys = Keys::read(settings.required_url()?, |name| std::env::var(name).ok())?;
        let servers = configs(&keys)?.into_iter().map(|config| Server::new(config, &keys, settings));
        let mut servers = servers.collect::<anyhow::Result<Vec<_>>>()?;
        if keys.config()?.get_load_balance_hosts() == LoadBalanceHosts::Random {
            servers.sort_by_cached_key(|_| random::number());
        }
        let wanted = match keys.get("target_session_attrs") {
            Some("read-write") => vec![Some(format!("NOT {IS_READ_ONLY}"))],
            Some("read-only") => vec![Some(IS_READ_ONLY.into())],
            Some("primary") => vec![Some(format!("NOT {IS_STANDBY}"))],
            Some("standby") => vec![Some(IS_STANDBY.into())],
            Some("prefer-standby") => vec![Some(IS_STANDBY.into()), None],
            _ => vec![None],
        };
        Ok(Self { servers, wanted, timeout: settings.timeout })
    }
}

impl Server {
    fn new(mut config: Config, keys: &Keys, settings: &Settings) -> anyhow::Result<Self> {
        let file = |key| keys.get(key).map(|path| PathBuf::from(disk::absolute(Path::new(path))));
        let authority = keys.get("sslrootcert");
        let ca_file =
            settings.ca_file.clone().or(file("sslrootcert").filter(|_| authority != Some("system")));
        let mode = keys.get("sslmode").or((keys.get("requiressl") == Some("1")).then_some("require"));
        let (mode, check) = protection(&config, mode, ca_file.is_some() || authority.is_some())?;
        config.ssl_mode(mode);
        let identity =
            file("sslcert").zip(file("sslkey")).filter(|_| keys.get("sslcertmode") != Some("disable"));
        let versions: &[_] =
            match (keys.get("ssl_min_protocol_version"), keys.get("ssl_max_protocol_version")) {
                (Some("TLSv1.3"), Some("TLSv1.2")) => {
                    bail!("ssl_min_protocol_version is above ssl_max_protocol_version")
                }
                (Some("TLSv1.3"), _) => &[&TLS13],
                (_, Some("TLSv1.2")) => &[&TLS12],
                _ => &[&TLS13, &TLS12],
            };
        let mut tls = encryption::client(check, ca_file.as_deref(), identity, versions)?;
        tls.enable_sni = keys.get("sslsni") != Some("0");
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }
}

/// The servers and the database that a connection string leads to, whoever logs in.
pub fn location(url: &str) -> anyhow::Result<String> {
    let keys = Keys::read(url, |name| std::env::var(name).ok())?;
    let mut servers: Vec<_> =
        endpoints(&keys)?.iter().map(|(host, _, port)| format!("{host}:{port}")).collect();
    servers.sort();
    Ok(format!("{}/{}", servers.join(","), keys.get("dbname").or(keys.get("user")).unwrap_or_default()))
}

/// Each server's host, address and port, from the lists in those three keys.
fn endpoints(keys: &Keys) -> anyhow::Result<Vec<(&str, Option<IpAddr>, u16)>> {
    let [hosts, addresses, ports] = ["host", "hostaddr", "port"].map(|key| keys.list(key));
    let count = hosts.len().max(addresses.len()).max(1);
    ensure!(
        [hosts.len(), addresses.len()].iter().all(|len| [0, count].contains(len)),
        "host and hostaddr must list the same number of servers"
    );
    ensure!(
        ports.len() <= 1 || ports.len() == count,
        "port or PGPORT must list one port, or one for each host"
    );
    let mut endpoints = Vec::new();
    for index in 0..count {
        let [host, address, port] =
            [hosts.get(index), addresses.get(index), ports.get(index).or(ports.first())]
                .map(|item| item.copied().filter(|item| !item.is_empty()));
        let port = port.map_or(Ok(DEFAULT_PORT), str::parse).ok().context("port or PGPORT is not a port")?;
        // TLS needs a name for each address.
        let names = host.or(address).map_or(SOCKET_FOLDERS.to_vec(), |host| vec![host]);
        let address = address.map(str::parse).transpose().ok().context("hostaddr is not an IP address")?;
        endpoints.extend(names.into_iter().map(|host| (host, address, port)));
    }
    Ok(endpoints)
}

/// The driver's settings for each server.
fn configs(keys: &Keys) -> anyhow::Result<Vec<Config>> {
    let mut shared = keys.config()?;
    if shared.get_application_name().is_none() {
        shared.application_name(keys.get("fallback_application_name").unwrap_or("pd"));
    }
    let config = |(host, address, port): (&str, Option<IpAddr>, u16)| {
        let mut config = shared.clone();
        config.host(host).port(port);
        if let Some(address) = address {
            config.hostaddr(address);
        }
        config
    };
    Ok(endpoints(keys)?.into_iter().map(config).collect())
}

/// Interprets `sslmode` as libpq does, except that a password never leaves the machine unencrypted.
fn protection(config: &Config, mode: Option<&str>, has_authority: bool) -> anyhow::Result<(SslMode, Check)> {
    let (hosts, addresses) = (config.get_hosts(), config.get_hostaddrs());
    let is_local_host = |host: &Host| match host {
        Host::Tcp(name) => {
            name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    };
    // An address wins over its host's name.
    let is_local = match addresses {
        [] => hosts.iter().all(is_local_host),
        _ => addresses.iter().all(IpAddr::is_loopback),
    };
    let exposes_password = config.get_password().is_some() && !is_local;
    let usual = if exposes_password || has_authority { "verify-full" } else { "prefer" };
    let check = if has_authority { Check::Authority } else { Check::Nothing };
    let protection = match mode.unwrap_or(usual) {
        "disable" => {
            ensure!(
                !exposes_password,
                "sslmode=disable would send the password to another machine unencrypted"
            );
            (SslMode::Disable, Check::Nothing)
        }
        "allow" | "prefer" if !exposes_password => (SslMode::Prefer, check),
        "allow" | "prefer" | "require" => (SslMode::Require, check),
        "verify-ca" => (SslMode::Require, Check::Authority),
        _ => (SslMode::Require, Check::AuthorityAndName),
    };
    let is_socket = addresses.is_empty() && hosts.iter().all(|host| matches!(host, Host::Unix(_)));
    Ok(if is_socket { (SslMode::Disable, Check::Nothing) } else { protection })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn protection_of(text: &str) -> Option<(SslMode, Check)> {
        let keys = Keys::read(text, |_| None).unwrap();
        let config = configs(&keys).unwrap().pop().unwrap();
        protection(&config, keys.get("sslmode"), keys.get("sslrootcert").is_some()).ok()
    }

    #[test]
    fn a_password_leaves_the_machine_only_encrypted() {
        for (text, expected) in [
            ("postgres://u:p@db.example/a", Some((SslMode::Require, Check::AuthorityAndName))),
            ("postgres://u:p@db.example/a?sslmode=prefer", Some((SslMode::Require, Check::Nothing))),
            ("postgres://u:p@db.example/a?sslmode=disable", None),
            ("postgres://u:p@localhost,db.example/a?sslmode=disable", None),
            ("host=localhost hostaddr=192.0.2.1 password=p sslmode=disable", None),
            (
                "host=/run hostaddr=192.0.2.1 password=p sslmode=allow",
                Some((SslMode::Require, Check::Nothing)),
            ),
            ("postgres://u@db.example/a", Some((SslMode::Prefer, Check::Nothing))),
            ("POSTGRESQL://u:p@[::1]/a?sslmode=DISABLE", Some((SslMode::Disable, Check::Nothing))),
            ("host=/run password=p sslmode=verify-full", Some((SslMode::Disable, Check::Nothing))),
            ("host=db.example sslmode=require sslrootcert=a", Some((SslMode::Require, Check::Authority))),
        ] {
            assert_eq!(protection_of(text), expected, "{text}");
        }
    }

    #[test]
    fn variables_fill_in_the_hosts_and_ports_that_are_left_out() {
        for (text, hosts, ports, expected) in [
            ("postgres://db/a", "other", "6432", Some("db:6432")),
            ("postgres://[::1]/a", "", "6432", Some("::1:6432")),
            ("postgres://db:5432/a", "", "6432", Some("db:5432")),
            ("postgres://a:1,b/a", "", "6432", Some("a:1 b:5432")),
            ("postgres://db/a?port=7", "", "6432", Some("db:7")),
            ("postgres://%2Frun%2Fpg/a", "", "", Some("/run/pg:5432")),
            ("postgres:///a", "a,b", "6432", Some("a:6432 b:6432")),
            ("dbname=a", "a, /run", "1,2", Some("a:1 /run:2")),
            ("hostaddr=192.0.2.1", "", "", Some("192.0.2.1:5432")),
            ("dbname=a", "a,b", "1,2,3", None),
            ("host=db", "", "many", None),
        ] {
            let variables = [("PGHOST", hosts), ("PGPORT", ports)];
            let variable =
                |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into());
            let keys = Keys::read(text, variable).unwrap();
            let found = endpoints(&keys).ok().map(|servers| {
                servers.iter().map(|(host, _, port)| format!("{host}:{port}")).collect::<Vec<_>>().join(" ")
            });
            assert_eq!(found.as_deref(), expected, "{text}");
        }
    }
}
