//! Starting a TLS session, and saying why that failed.

use std::net::Ipv4Addr;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::{self, kx_group};
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig};
use tokio::time::timeout;

use super::curves::P521Group;
use super::ending::QuietEnd;
use super::identity::{Identity, certificates};
use super::long_name::LongName;
use super::verifier::{Flaw, Verifier};
use crate::error::{Failure, FailureKind};
use crate::kubeconfig::{Address, Endpoint};
use crate::transport::tcp::{STEP_LIMIT, Stream};

/// The version of HTTP that a stream speaks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Protocol {
    Http1,
    Http2,
}

/// How to start a session with one host.
pub(crate) struct Tls {
    config: Arc<ClientConfig>,
    /// The name to ask for. An address asks for none.
    name: ServerName<'static>,
    long_name: Option<&'static LongName>,
}

impl Tls {
    pub fn for_server(endpoint: &Endpoint, identity: Option<&Identity>) -> Result<Self, Failure> {
        let trusted = match kubeconfig_authority(endpoint)? {
            Some(authority) => Some(authority),
            None if endpoint.skip_verify => None,
            None => Some(system_roots()),
        };
        let host = endpoint.server_name.as_ref();
        let host = host.unwrap_or(&endpoint.address.host);
        Self::new(host, trusted, identity, &["h2", "http/1.1"])
    }

    /// A proxy's certificate may come from the cluster's authority, as kubectl expects, or from a
    /// public one.
    pub fn for_proxy(proxy: &Address, endpoint: &Endpoint) -> Result<Self, Failure> {
        if endpoint.skip_verify {
            return Self::new(&proxy.host, None, None, &[]);
        }
        let mut trusted = kubeconfig_authority(endpoint)?.unwrap_or_default();
        trusted.extend(system_roots());
        Self::new(&proxy.host, Some(trusted), None, &[])
    }

    fn new(
        host: &str,
        trusted: Option<Vec<CertificateDer<'static>>>,
        identity: Option<&Identity>,
        protocols: &[&str],
    ) -> Result<Self, Failure> {
        let mut provider = provider();
        let mut key = identity.map(|identity| CertifiedKey::clone(&identity.0));
        let mut name = host.trim_end_matches('.');
        let long_name = LongName::new(name);
        if let Some(long_name) = long_name {
            name = &long_name.alias;
            for suite in &mut provider.cipher_suites {
                *suite = long_name.put_in_suite(*suite);
            }
            if let Some(certified) = &mut key {
                certified.key = Arc::new(long_name.put_in(certified.key.clone()));
            }
        }

        let verifier = Verifier::new(host, trusted, provider.signature_verification_algorithms);
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .map_err(|error| {
                Failure::new(FailureKind::Tls, format!("TLS cannot be set up: {error}"))
            })?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match key {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = protocols.iter().map(|it| it.as_bytes().to_vec()).collect();
        // What is no host name is not asked for, but the certificate must still be for it.
        let name = ServerName::try_from(name.to_owned());
        Ok(Self {
            config: Arc::new(config),
            name: name.unwrap_or(ServerName::from(Ipv4Addr::UNSPECIFIED)),
            long_name,
        })
    }

    pub async fn handshake(
        &self,
        mut stream: Stream,
        address: &Address,
    ) -> Result<(Stream, Protocol), Failure> {
        if let Some(long_name) = self.long_name {
            stream = Box::new(long_name.put_in(stream));
        }
        let connector = tokio_rustls::TlsConnector::from(self.config.clone());
        let connecting = connector.connect(self.name.clone(), stream);
        let Ok(connected) = timeout(STEP_LIMIT, connecting).await else {
            let message = format!("the TLS handshake with {address} timed out");
            return Err(Failure::new(FailureKind::Timeout, message));
        };
        let stream = connected.map_err(|error| handshake_failure(address, &error))?;
        let (_, session) = stream.get_ref();
        let protocol = match session.alpn_protocol() {
            Some(b"h2") => Protocol::Http2,
            _ => Protocol::Http1,
        };
        Ok((Box::new(QuietEnd(stream)), protocol))
    }
}

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but it is small and quick to build"
)]
fn provider() -> CryptoProvider {
    CryptoProvider {
        // Only the first gets a key in the opening message. If the server does not have that one,
        // the handshake takes another round trip.
        kx_groups: vec![
            kx_group::X25519,
            kx_group::SECP256R1,
            kx_group::SECP384R1,
            &P521Group,
        ],
        ..ring::default_provider()
    }
}

fn system_roots() -> Vec<CertificateDer<'static>> {
    let roots = plugin_support::roots::load();
    roots.into_iter().map(CertificateDer::from).collect()
}

fn kubeconfig_authority(
    endpoint: &Endpoint,
) -> Result<Option<Vec<CertificateDer<'static>>>, Failure> {
    let Some(authority) = &endpoint.authority else {
        return Ok(None);
    };
    let pem = authority.read("certificate authority", FailureKind::BadConfig)?;
    let not_pem = || {
        Failure::new(
            FailureKind::BadConfig,
            "the certificate authority holds no PEM certificate",
        )
    };
    certificates(&pem).map(Some).ok_or_else(not_pem)
}

fn handshake_failure(address: &Address, error: &std::io::Error) -> Failure {
    use CertificateError::{
        BadSignature, ExpiredContext, NotValidYetContext, Other, UnknownIssuer,
        UnsupportedSignatureAlgorithmContext,
    };
    let failure = |kind, why: &str| {
        Failure::new(
            kind,
            format!("the TLS handshake with {address} failed: {why}"),
        )
    };
    let Some(error) = error
        .get_ref()
        .and_then(|inner| inner.downcast_ref::<rustls::Error>())
    else {
        return failure(FailureKind::Reset, &error.to_string());
    };
    let as_worded = failure(FailureKind::Tls, &error.to_string());
    match error {
        rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature) => failure(
            FailureKind::Tls,
            "its certificate is signed by an unknown authority",
        )
        .with_remedy(
            "Fetch the cluster's current kubeconfig, or correct `certificate-authority-data`",
        ),
        rustls::Error::InvalidCertificate(Other(other)) => match other.0.downcast_ref::<Flaw>() {
            Some(flaw) => failure(FailureKind::Tls, &flaw.to_string()).with_remedy(remedy(flaw)),
            None => as_worded,
        },
        rustls::Error::InvalidCertificate(ExpiredContext { .. } | NotValidYetContext { .. }) => {
            as_worded.with_remedy("Check this machine's clock, or renew the server's certificate")
        }
        rustls::Error::InvalidCertificate(UnsupportedSignatureAlgorithmContext { .. }) => failure(
            FailureKind::Tls,
            "its certificate is signed with a weak or unknown algorithm, such as SHA-1",
        )
        .with_remedy("Issue the server a certificate that is signed with SHA-256"),
        rustls::Error::InvalidMessage(_) => failure(FailureKind::Tls, "it does not speak TLS")
            .with_remedy("Check the scheme and port of the `server` address"),
        _ => as_worded,
    }
}

fn remedy(flaw: &Flaw) -> &'static str {
    match flaw {
        Flaw::WrongName { .. } => {
            "Use one of those names in `server`, or set `tls-server-name` to one"
        }
        Flaw::NoName => "Issue the server a certificate that lists its names",
        Flaw::UnfitAuthority => {
            "Check this machine's clock, and fetch the cluster's current kubeconfig"
        }
    }
}
