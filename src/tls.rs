//! The authorities that a TLS client trusts.

use std::path::{Path, PathBuf};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};

use crate::disk;

const FILE_LIMIT: u64 = 16 << 20;
/// Where Debian, Red Hat, and Alpine or macOS keep the authorities that the system trusts.
const SYSTEM_FILES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

#[derive(Debug, thiserror::Error)]
#[error("cannot use the certificates in {}: {reason}", path.display())]
pub struct Error {
    path: PathBuf,
    reason: String,
}

/// Those in `ca_file`, else in `SSL_CERT_FILE`, else the system's. `None` leaves Mozilla's, which are built in.
pub fn authorities(ca_file: Option<&Path>) -> Result<Option<Vec<CertificateDer<'static>>>, Error> {
    let from_env = std::env::var_os("SSL_CERT_FILE").filter(|path| !path.is_empty()).map(PathBuf::from);
    match ca_file.map(Path::to_owned).or(from_env) {
        Some(path) => certificates(&path).map(Some),
        None => Ok(SYSTEM_FILES.iter().find_map(|path| certificates(Path::new(path)).ok())),
    }
}

/// A client that checks the server's name and certificate against [`authorities`].
pub fn client(ca_file: Option<&Path>) -> Result<ClientConfig, Error> {
    Ok(builder().with_root_certificates(roots(ca_file)?).with_no_client_auth())
}

pub fn roots(ca_file: Option<&Path>) -> Result<RootCertStore, Error> {
    let mut roots = RootCertStore::empty();
    match authorities(ca_file)? {
        Some(certificates) => _ = roots.add_parsable_certificates(certificates),
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
    }
    Ok(roots)
}

pub fn builder() -> ConfigBuilder<ClientConfig, WantsVerifier> {
    let builder = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    builder.with_safe_default_protocol_versions().expect("the provider has suites for the default versions")
}

/// The certificates in a PEM file: at least one.
pub fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let failed = |reason: &str| Error { path: path.into(), reason: reason.into() };
    let pem = disk::read_text(path, FILE_LIMIT).map_err(|error| failed(&error.to_string()))?;
    let pem = pem.ok_or_else(|| failed("no such file"))?;
    match CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if certificates.is_empty() => Err(failed("it holds no PEM certificate")),
        certificates => certificates.map_err(|_| failed("not valid PEM")),
    }
}
