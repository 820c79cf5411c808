//! Judging a server's certificate. rustls checks the chain, its dates, uses and constraints.

use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, ServerName,
    SignatureVerificationAlgorithm as Algorithm, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, PeerMisbehaved, RootCertStore,
    SignatureScheme,
};

use super::certificate::{Certificate, Name};
use super::{curves, names};

/// TLS 1.3 allows these in certificates, and not in its handshake.
const ONLY_FOR_TLS_12: [SignatureScheme; 3] = [
    SignatureScheme::RSA_PKCS1_SHA256,
    SignatureScheme::RSA_PKCS1_SHA384,
    SignatureScheme::RSA_PKCS1_SHA512,
];

/// The faults of a certificate that rustls does not look for.
#[derive(Debug, thiserror::Error)]
pub(super) enum Flaw {
    #[error("its certificate is not valid for {host}, only for {}", .names.join(", "))]
    WrongName { host: String, names: Vec<String> },
    #[error("its certificate has no subject alternative name")]
    NoName,
    #[error("the authority that signed its certificate has expired, or may not sign a server's")]
    UnfitAuthority,
}

impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        CertificateError::Other(OtherError(Arc::new(flaw))).into()
    }
}

#[derive(Debug)]
pub(super) struct Verifier {
    host: String,
    /// `None` accepts any certificate. The server must still hold its key.
    trusted: Option<Vec<CertificateDer<'static>>>,
    for_certificates: Vec<&'static dyn Algorithm>,
    for_handshakes: Vec<(SignatureScheme, &'static dyn Algorithm)>,
}

impl Verifier {
    pub fn new(
        host: &str,
        trusted: Option<Vec<CertificateDer<'static>>>,
        built_in: WebPkiSupportedAlgorithms,
    ) -> Self {
        let mut for_certificates = built_in.all.to_vec();
        for_certificates.extend(curves::SIGNATURES.map(|(_, algorithm)| algorithm));
        let mut for_handshakes = Vec::new();
        for (scheme, algorithms) in built_in.mapping {
            for_handshakes.extend(algorithms.iter().map(|algorithm| (*scheme, *algorithm)));
        }
        for_handshakes.extend(curves::SIGNATURES);
        Self {
            host: host.to_owned(),
            trusted,
            for_certificates,
            for_handshakes,
        }
    }

    fn check_name(&self, certificate: &Certificate<'_>) -> Result<(), Flaw> {
        let listed = certificate.names();
        if listed.iter().any(|name| names::is_for(name, &self.host)) {
            return Ok(());
        }
        let text = |name: &Name<'_>| match name {
            Name::Dns(name) => name.escape_debug().to_string(),
            Name::Ip(address) => address.to_string(),
        };
        Err(Flaw::WrongName {
            host: self.host.clone(),
            names: listed.iter().map(text).collect(),
        })
    }

    /// rustls refuses a server's certificate that says `CA:TRUE`, and Go does not look. So rustls
    /// judges a copy that says `CA:FALSE`, whose signature is checked against the original.
    fn check_chain<'a>(
        &self,
        certificate: &Certificate<'_>,
        intermediates: &[CertificateDer<'_>],
        authorities: impl IntoIterator<Item = &'a CertificateDer<'static>>,
        now: UnixTime,
    ) -> Result<(), Error> {
        let copy = CertificateDer::from(certificate.as_end_entity());
        let signed_in_copy = parse(&copy)?.signed;
        let on_original = |&algorithm: &&'static dyn Algorithm| OnOriginal {
            algorithm,
            copy: signed_in_copy,
            original: certificate.signed,
        };
        let wrapped: Vec<_> = self.for_certificates.iter().map(on_original).collect();
        let algorithms: Vec<_> = wrapped.iter().map(|it| it as &dyn Algorithm).collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities.into_iter().cloned());
        verify_server_cert_signed_by_trust_anchor(
            &ParsedCertificate::try_from(&copy)?,
            &roots,
            intermediates,
            now,
            &algorithms,
        )
    }

    fn algorithms_of(
        &self,
        scheme: SignatureScheme,
    ) -> impl Iterator<Item = &'static dyn Algorithm> {
        self.for_handshakes
            .iter()
            .filter(move |(its_scheme, _)| *its_scheme == scheme)
            .map(|(_, algorithm)| *algorithm)
    }
}

fn parse<'a>(der: &'a CertificateDer<'_>) -> Result<Certificate<'a>, Error> {
    Certificate::parse(der).ok_or(CertificateError::BadEncoding.into())
}

/// Checks a handshake's signature with the one of `algorithms` that fits the certificate's key.
fn check_handshake(
    message: &[u8],
    certificate: &CertificateDer<'_>,
    signature: &DigitallySignedStruct,
    mut algorithms: impl Iterator<Item = &'static dyn Algorithm>,
) -> Result<HandshakeSignatureValid, Error> {
    let certificate = parse(certificate)?;
    let algorithm = algorithms
        .find(|algorithm| *algorithm.public_key_alg_id() == *certificate.key_algorithm)
        .ok_or(PeerMisbehaved::SignedHandshakeWithUnadvertisedSigScheme)?;
    match algorithm.verify_signature(certificate.key, message, signature.signature()) {
        Ok(()) => Ok(HandshakeSignatureValid::assertion()),
        Err(InvalidSignature) => Err(CertificateError::BadSignature.into()),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _name_as_rustls_has_it: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trusted) = &self.trusted else {
            return Ok(ServerCertVerified::assertion());
        };
        let certificate = parse(end_entity)?;
        if certificate.names().is_empty() {
            return Err(Flaw::NoName.into());
        }
        if trusted.iter().any(|known| known == end_entity) {
            // It needs no issuer. rustls looks for one only once the dates and uses have passed.
            match self.check_chain(&certificate, &[], [], now) {
                Err(Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {}
                outcome => outcome?,
            }
        } else {
            let time = Duration::from_secs(now.as_secs());
            let (fit, unfit): (Vec<_>, Vec<_>) = trusted.iter().partition(|authority| {
                Certificate::parse(authority).is_some_and(|it| it.is_authority_at(time))
            });
            if let Err(error) = self.check_chain(&certificate, intermediates, fit, now) {
                return match self.check_chain(&certificate, intermediates, unfit, now) {
                    Ok(()) => Err(Flaw::UnfitAuthority.into()),
                    Err(_) => Err(error),
                };
            }
        }
        self.check_name(&certificate)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = self.algorithms_of(signature.scheme);
        check_handshake(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if ONLY_FOR_TLS_12.contains(&signature.scheme) {
            return Err(PeerMisbehaved::SignedHandshakeWithUnadvertisedSigScheme.into());
        }
        // Here a scheme allows one curve alone.
        let algorithms = self.algorithms_of(signature.scheme).take(1);
        check_handshake(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let mut schemes = Vec::new();
        for (scheme, _) in &self.for_handshakes {
            if !schemes.contains(scheme) {
                schemes.push(*scheme);
            }
        }
        schemes
    }
}

/// An algorithm that, asked about the copy of a certificate, checks the original.
#[derive(Debug)]
struct OnOriginal<'a> {
    algorithm: &'static dyn Algorithm,
    copy: &'a [u8],
    original: &'a [u8],
}

impl Algorithm for OnOriginal<'_> {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let signed = if message == self.copy {
            self.original
        } else {
            message
        };
        self.algorithm.verify_signature(key, signed, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.signature_alg_id()
    }
}
