//! TLS that accepts the certificates which Go's does.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, InconsistentKeys, RootCertStore,
    SignatureScheme,
};
use tokio::time::timeout;

use super::tcp::{STEP_LIMIT, Stream};
use crate::error::{Failure, FailureKind};
use crate::kubeconfig::{Address, Endpoint};

/// The version of HTTP that a stream speaks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    Http1,
    Http2,
}

/// A client certificate and its key.
#[derive(Clone)]
pub(crate) struct Identity(Arc<CertifiedKey>);

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.0.cert == other.0.cert
    }
}

impl Identity {
    pub fn from_pem(certificate: &[u8], key: &[u8]) -> Result<Self, Failure> {
        let bad = |problem| Failure::new(FailureKind::Credentials, problem);
        let chain = certificates(certificate)
            .ok_or_else(|| bad("the client certificate is not in PEM form"))?;
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| bad("the client key is not an unencrypted PEM key"))?;
        let key = ring::sign::any_supported_type(&key).map_err(|_| {
            bad("the client key must be RSA of 2048 to 4096 bits, ECDSA P-256 or P-384, or Ed25519")
        })?;
        let certified = CertifiedKey::new(chain, key);
        // Any other error only says that rustls cannot parse the certificate, as with X.509 v1.
        // The server can.
        if certified.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
            return Err(bad(
                "the client key does not belong to the client certificate",
            ));
        }
        Ok(Self(Arc::new(certified)))
    }
}

fn certificates(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_slice_iter(pem)
        .collect::<Result<Vec<_>, _>>()
        .ok()
        .filter(|found| !found.is_empty())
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

pub(super) fn server_config(
    endpoint: &Endpoint,
    identity: Option<&Identity>,
) -> Result<Arc<ClientConfig>, Failure> {
    let trusted = match kubeconfig_authority(endpoint)? {
        Some(authority) => authority,
        None if endpoint.skip_verify => Vec::new(),
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut config = config(trusted, endpoint.skip_verify, identity)?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config))
}

/// A proxy's certificate may come from the cluster's authority, as kubectl expects, or from a
/// public one.
pub(super) fn proxy_config(endpoint: &Endpoint) -> Result<Arc<ClientConfig>, Failure> {
    let mut trusted = kubeconfig_authority(endpoint)?.unwrap_or_default();
    trusted.extend(rustls_native_certs::load_native_certs().certs);
    config(trusted, endpoint.skip_verify, None).map(Arc::new)
}

fn config(
    trusted: Vec<CertificateDer<'static>>,
    skip_verify: bool,
    identity: Option<&Identity>,
) -> Result<ClientConfig, Failure> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it is small and quick to build"
    )]
    let provider = ring::default_provider();
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let verifier = Verifier {
        roots,
        trusted,
        skip_verify,
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .map_err(|error| Failure::new(FailureKind::Tls, format!("TLS cannot be set up: {error}")))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    Ok(match identity {
        Some(identity) => {
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.0.clone())))
        }
        None => builder.with_no_client_auth(),
    })
}

pub(super) async fn handshake(
    stream: Stream,
    config: Arc<ClientConfig>,
    name: &str,
    address: &Address,
) -> Result<(Stream, Protocol), Failure> {
    let name = ServerName::try_from(name.to_owned()).map_err(|_| {
        Failure::new(
            FailureKind::BadConfig,
            format!("{name:?} is not a valid TLS server name"),
        )
    })?;
    let connecting = tokio_rustls::TlsConnector::from(config).connect(name, stream);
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
    Ok((Box::new(stream), protocol))
}

fn handshake_failure(address: &Address, error: &std::io::Error) -> Failure {
    use CertificateError::{
        BadSignature, ExpiredContext, NotValidForNameContext, NotValidYetContext, UnknownIssuer,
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
        rustls::Error::InvalidCertificate(NotValidForNameContext { .. }) => as_worded
            .with_remedy("Use one of those names in `server`, or set `tls-server-name` to one"),
        rustls::Error::InvalidCertificate(ExpiredContext { .. } | NotValidYetContext { .. }) => {
            as_worded.with_remedy("Check this machine's clock, or renew the server's certificate")
        }
        rustls::Error::InvalidMessage(_) => failure(FailureKind::Tls, "it does not speak TLS")
            .with_remedy("Check the scheme and port of the `server` address"),
        _ => as_worded,
    }
}

#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    trusted: Vec<CertificateDer<'static>>,
    skip_verify: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.skip_verify {
            return Ok(ServerCertVerified::assertion());
        }
        let certificate = ParsedCertificate::try_from(end_entity)?;
        match verify_server_cert_signed_by_trust_anchor(
            &certificate,
            &self.roots,
            intermediates,
            now,
            self.algorithms.all,
        ) {
            // A certificate that is itself trusted needs no issuer, and may be a CA. Its dates were
            // checked first.
            Err(rustls::Error::InvalidCertificate(
                CertificateError::UnknownIssuer | CertificateError::Other(_),
            )) if self.trusted.iter().any(|trusted| trusted == end_entity) => {}
            chained => chained?,
        }
        verify_server_name(&certificate, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
