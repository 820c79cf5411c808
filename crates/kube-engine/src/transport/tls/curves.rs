//! What Go has and ring lacks: the curve P-521, and ECDSA with SHA-512.

use p521::ecdsa::signature::Signer as _;
use p521::ecdsa::signature::hazmat::PrehashVerifier;
use p521::elliptic_curve::Generate;
use p521::pkcs8::EncodePublicKey;
use rustls::crypto::{ActiveKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer,
    alg_id,
};
use rustls::sign::{Signer, SigningKey};
use rustls::{NamedGroup, PeerMisbehaved, SignatureAlgorithm, SignatureScheme};
use sha2::{Digest, Sha256, Sha384, Sha512};

#[derive(Debug)]
enum Curve {
    P256,
    P384,
    P521,
}

#[derive(Debug)]
enum Hash {
    Sha256,
    Sha384,
    Sha512,
}

#[derive(Debug)]
struct Ecdsa(Curve, Hash);

/// Each with the scheme under which a handshake uses it. TLS 1.3 ties a scheme to one curve, which
/// must be listed first.
pub(super) static SIGNATURES: [(SignatureScheme, &dyn SignatureVerificationAlgorithm); 5] = [
    (
        SignatureScheme::ECDSA_NISTP521_SHA512,
        &Ecdsa(Curve::P521, Hash::Sha512),
    ),
    (
        SignatureScheme::ECDSA_NISTP521_SHA512,
        &Ecdsa(Curve::P384, Hash::Sha512),
    ),
    (
        SignatureScheme::ECDSA_NISTP521_SHA512,
        &Ecdsa(Curve::P256, Hash::Sha512),
    ),
    (
        SignatureScheme::ECDSA_NISTP384_SHA384,
        &Ecdsa(Curve::P521, Hash::Sha384),
    ),
    (
        SignatureScheme::ECDSA_NISTP256_SHA256,
        &Ecdsa(Curve::P521, Hash::Sha256),
    ),
];

impl Ecdsa {
    fn verify(&self, key: &[u8], message: &[u8], der: &[u8]) -> Result<(), p521::ecdsa::Error> {
        let digest = match self.1 {
            Hash::Sha256 => Sha256::digest(message).to_vec(),
            Hash::Sha384 => Sha384::digest(message).to_vec(),
            Hash::Sha512 => Sha512::digest(message).to_vec(),
        };
        match self.0 {
            Curve::P256 => p256::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                .verify_prehash(&digest, &p256::ecdsa::Signature::from_der(der)?),
            Curve::P384 => p384::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                .verify_prehash(&digest, &p384::ecdsa::Signature::from_der(der)?),
            Curve::P521 => p521::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                .verify_prehash(&digest, &p521::ecdsa::Signature::from_der(der)?),
        }
    }
}

impl SignatureVerificationAlgorithm for Ecdsa {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        self.verify(key, message, signature)
            .map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        match self.0 {
            Curve::P256 => alg_id::ECDSA_P256,
            Curve::P384 => alg_id::ECDSA_P384,
            Curve::P521 => alg_id::ECDSA_P521,
        }
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        match self.1 {
            Hash::Sha256 => alg_id::ECDSA_SHA256,
            Hash::Sha384 => alg_id::ECDSA_SHA384,
            Hash::Sha512 => alg_id::ECDSA_SHA512,
        }
    }
}

/// A client's key.
#[derive(Clone, Debug)]
pub(super) struct P521Key(p521::ecdsa::SigningKey);

impl P521Key {
    /// Reads PKCS #8 or SEC 1.
    pub fn from_der(der: &[u8]) -> Option<Self> {
        Some(Self(p521::SecretKey::from_der(der).ok()?.into()))
    }
}

impl SigningKey for P521Key {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        if !offered.contains(&self.scheme()) {
            return None;
        }
        Some(Box::new(self.clone()))
    }

    fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'_>> {
        let der = self.0.verifying_key().to_public_key_der().ok()?;
        Some(der.as_bytes().to_vec().into())
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::ECDSA
    }
}

impl Signer for P521Key {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        let signature: p521::ecdsa::Signature = self
            .0
            .try_sign(message)
            .map_err(|_| rustls::Error::General("the client key cannot sign".to_owned()))?;
        Ok(signature.to_der().as_bytes().to_vec())
    }

    fn scheme(&self) -> SignatureScheme {
        SignatureScheme::ECDSA_NISTP521_SHA512
    }
}

/// Key exchange. In TLS 1.2 a server may use a P-521 certificate only if this is offered.
#[derive(Debug)]
pub(super) struct P521Group;

struct P521Exchange {
    secret: p521::SecretKey,
    public: Box<[u8]>,
}

impl SupportedKxGroup for P521Group {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, rustls::Error> {
        let secret =
            p521::SecretKey::try_generate().map_err(|_| rustls::Error::FailedToGetRandomBytes)?;
        let public = secret.public_key().to_sec1_bytes();
        Ok(Box::new(P521Exchange { secret, public }))
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::secp521r1
    }
}

impl ActiveKeyExchange for P521Exchange {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, rustls::Error> {
        let peer =
            p521::PublicKey::from_sec1_bytes(peer).map_err(|_| PeerMisbehaved::InvalidKeyShare)?;
        let shared = self.secret.diffie_hellman(&peer);
        Ok(SharedSecret::from(&shared.raw_secret_bytes()[..]))
    }

    fn pub_key(&self) -> &[u8] {
        &self.public
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::secp521r1
    }
}
