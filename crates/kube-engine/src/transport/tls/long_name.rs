//! Asking a server for a name with a label of over 63 bytes.
//!
//! Teleport puts a cluster's name, in hexadecimal, into one label, and routes by it. rustls has no
//! way to hold such a name. So it gets a random alias of the same length, and the real name takes
//! the alias's place wherever the handshake leaves rustls: on the wire, in the transcript's hash,
//! and in what the client's key signs. Both sides therefore authenticate the bytes that were sent.

use std::borrow::Cow;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};

use rustls::crypto::hash::{Context, Hash, HashAlgorithm, Output};
use rustls::sign::{Signer, SigningKey};
use rustls::{
    CipherSuiteCommon, SignatureAlgorithm, SignatureScheme, SupportedCipherSuite, Tls12CipherSuite,
    Tls13CipherSuite,
};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const LONGEST_LABEL: usize = 63;

#[derive(Debug)]
pub(super) struct LongName {
    real: String,
    pub alias: String,
}

/// Something that sees the real name wherever it is given the alias.
#[derive(Debug)]
pub(super) struct Renaming<T> {
    name: &'static LongName,
    inner: T,
}

impl LongName {
    /// `None` if no label is too long. It lives for ever, as rustls asks of a cipher suite.
    pub fn new(real: &str) -> Option<&'static Self> {
        if real.split('.').all(|label| label.len() <= LONGEST_LABEL) {
            return None;
        }
        let letter_or_dot = |count: usize| {
            if count.is_multiple_of(LONGEST_LABEL) && count < real.len() {
                '.'
            } else {
                fastrand::lowercase()
            }
        };
        Some(leak(Self {
            real: real.to_owned(),
            alias: (1..=real.len()).map(letter_or_dot).collect(),
        }))
    }

    pub fn put_in<T>(&'static self, inner: T) -> Renaming<T> {
        Renaming { name: self, inner }
    }

    pub fn put_in_suite(&'static self, suite: SupportedCipherSuite) -> SupportedCipherSuite {
        let renaming = |common: &CipherSuiteCommon| CipherSuiteCommon {
            hash_provider: leak(self.put_in(common.hash_provider)),
            ..*common
        };
        match suite {
            SupportedCipherSuite::Tls12(suite) => {
                let common = renaming(&suite.common);
                SupportedCipherSuite::Tls12(leak(Tls12CipherSuite { common, ..*suite }))
            }
            SupportedCipherSuite::Tls13(suite) => {
                let common = renaming(&suite.common);
                SupportedCipherSuite::Tls13(leak(Tls13CipherSuite { common, ..*suite }))
            }
        }
    }

    fn restore<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let alias = self.alias.as_bytes();
        let mut restored = Cow::Borrowed(bytes);
        for (start, window) in bytes.windows(alias.len()).enumerate() {
            if window == alias {
                restored.to_mut()[start..][..alias.len()].copy_from_slice(self.real.as_bytes());
            }
        }
        restored
    }
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl Hash for Renaming<&'static dyn Hash> {
    fn start(&self) -> Box<dyn Context> {
        Box::new(self.name.put_in(self.inner.start()))
    }

    fn hash(&self, bytes: &[u8]) -> Output {
        self.inner.hash(&self.name.restore(bytes))
    }

    fn output_len(&self) -> usize {
        self.inner.output_len()
    }

    fn algorithm(&self) -> HashAlgorithm {
        self.inner.algorithm()
    }
}

impl Context for Renaming<Box<dyn Context>> {
    fn fork_finish(&self) -> Output {
        self.inner.fork_finish()
    }

    fn fork(&self) -> Box<dyn Context> {
        Box::new(self.name.put_in(self.inner.fork()))
    }

    fn finish(self: Box<Self>) -> Output {
        self.inner.finish()
    }

    fn update(&mut self, bytes: &[u8]) {
        self.inner.update(&self.name.restore(bytes));
    }
}

/// In TLS 1.2 a client signs the transcript itself, and not its hash.
impl SigningKey for Renaming<Arc<dyn SigningKey>> {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        let signer = self.inner.choose_scheme(offered)?;
        Some(Box::new(self.name.put_in(signer)))
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        self.inner.algorithm()
    }
}

impl Signer for Renaming<Box<dyn Signer>> {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        self.inner.sign(&self.name.restore(message))
    }

    fn scheme(&self) -> SignatureScheme {
        self.inner.scheme()
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Renaming<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut task::Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_read(cx, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Renaming<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut task::Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let restored = self.name.restore(bytes);
        Pin::new(&mut self.inner).poll_write(cx, &restored)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_shutdown(cx)
    }
}
