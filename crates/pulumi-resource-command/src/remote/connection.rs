//! Reaching a machine: directly or through a jump host, with retries and a check of its key.

use std::path::PathBuf;
use std::sync::{Arc, Once};
use std::time::Duration;

use pulumi_provider::prelude::*;
use russh::client::{self, Handle, Msg};
use russh::keys::{Algorithm, HashAlg, PublicKey, PublicKeyOrCertificate};
use russh::{Channel, Preferred};

use super::login::Credentials;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// How to reach a machine over SSH.
#[derive(Default, Properties)]
#[pulumi(module = "remote")]
pub struct Connection {
    #[pulumi(flatten)]
    target: Host,
    /// A jump host to go through.
    proxy: Option<Host>,
}

/// How to reach a jump host.
#[derive(Properties)]
#[pulumi(module = "remote", name = "ProxyConnection")]
pub struct Host {
    /// The machine's name or address.
    host: String,
    /// Its SSH port.
    #[pulumi(default = 22)]
    port: u16,
    /// Who to log in as.
    #[pulumi(default = "root")]
    pub user: String,
    /// The user's password.
    pub password: Option<Secret<String>>,
    /// The text of a private key.
    pub private_key: Option<Secret<String>>,
    /// The password of `privateKey`, if it is encrypted.
    pub private_key_password: Option<Secret<String>>,
    /// The socket of an SSH agent. `SSH_AUTH_SOCK` if unset.
    pub agent_socket_path: Option<PathBuf>,
    /// How many times to try again after a failure to connect or log in. -1 means for ever.
    #[pulumi(default = 10)]
    dial_error_limit: i64,
    /// The seconds that each try may take. 0 means no limit.
    #[pulumi(default = 15)]
    per_dial_timeout: u32,
    /// The machine's public key, as a line of `authorized_keys`. Without it, any machine is trusted.
    host_key: Option<String>,
}

impl Default for Host {
    fn default() -> Self {
        Self {
            host: String::new(),
            port: 22,
            user: "root".into(),
            password: None,
            private_key: None,
            private_key_password: None,
            agent_socket_path: None,
            dial_error_limit: 10,
            per_dial_timeout: 15,
            host_key: None,
        }
    }
}

/// A connection that has logged in.
pub struct Session {
    target: Handle<Verifier>,
    _jump: Option<Handle<Verifier>>,
}

impl Session {
    pub async fn channel(&self) -> Result<Channel<Msg>> {
        Ok(self.target.channel_open_session().await?)
    }
}

impl Connection {
    pub async fn open(&self, cx: &Context) -> Result<Session> {
        let jump = match &self.proxy {
            Some(proxy) => Some(proxy.dial(cx, None, "connection.proxy").await?),
            None => None,
        };
        Ok(Session {
            target: self.target.dial(cx, jump.as_ref(), "connection").await?,
            _jump: jump,
        })
    }
}

impl Host {
    async fn dial(
        &self,
        cx: &Context,
        jump: Option<&Handle<Verifier>>,
        property: &str,
    ) -> Result<Handle<Verifier>> {
        let credentials = Credentials::of(self).map_err(|error| error.context(property))?;
        let unreadable = || {
            Error::new(format!(
                "{property}.hostKey is not a public key such as `ssh-ed25519 AAAA...`"
            ))
        };
        let expected = self
            .host_key
            .as_deref()
            .map(|text| public_key(text).ok_or_else(unreadable))
            .transpose()?;
        let verifier = Verifier {
            expected,
            cx: cx.clone(),
            property: property.into(),
            warned: Arc::new(Once::new()),
        };
        let seconds = Some(self.per_dial_timeout)
            .filter(|seconds| *seconds > 0)
            .unwrap_or(u32::MAX);
        let (mut attempts, mut pause) = (0, FIRST_PAUSE);
        loop {
            let attempt = self.attempt(jump, verifier.clone(), &credentials);
            let error =
                match tokio::time::timeout(Duration::from_secs(seconds.into()), attempt).await {
                    Ok(Ok(handle)) => return Ok(handle),
                    Ok(Err(error)) => error,
                    Err(_) => Error::new(format!("no answer within {seconds} s")),
                };
            attempts += 1;
            if (0..attempts).contains(&self.dial_error_limit) {
                return Err(error.context(format!("{property} failed {attempts} time(s)")));
            }
            cx.status(format!("{property} failed, trying again: {error}"));
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 3 / 2);
        }
    }

    async fn attempt(
        &self,
        jump: Option<&Handle<Verifier>>,
        verifier: Verifier,
        credentials: &Credentials<'_>,
    ) -> Result<Handle<Verifier>> {
        let mut config = client::Config::default();
        (config.preferred, config.nodelay) = (verifier.algorithms(), true);
        let config = Arc::new(config);
        let mut handle = match jump {
            Some(jump) => {
                let tunnel = jump
                    .channel_open_direct_tcpip(&self.host, self.port.into(), "127.0.0.1", 0)
                    .await?;
                client::connect_stream(config, tunnel.into_stream(), verifier).await?
            }
            None => client::connect(config, (&*self.host, self.port), verifier).await?,
        };
        credentials.log_in(&mut handle).await?;
        Ok(handle)
    }
}

/// The first key in `text`. Options or a host's name may come before it, as they do in `ssh-keyscan`'s output.
fn public_key(text: &str) -> Option<PublicKey> {
    let lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    let words: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
    words
        .windows(2)
        .find_map(|pair| PublicKey::from_openssh(&pair.join(" ")).ok())
}

/// Checks the key that a machine presents.
#[derive(Clone)]
pub struct Verifier {
    expected: Option<PublicKey>,
    cx: Context,
    property: String,
    warned: Arc<Once>,
}

impl Verifier {
    /// A machine has keys of several kinds, so ask for the kind that we can check.
    fn algorithms(&self) -> Preferred {
        let mut preferred = Preferred::default();
        match self.expected.as_ref().map(PublicKey::algorithm) {
            Some(Algorithm::Rsa { .. }) => preferred
                .key
                .to_mut()
                .retain(|it| matches!(it, Algorithm::Rsa { .. })),
            Some(algorithm) => preferred.key = vec![algorithm].into(),
            None => {}
        }
        preferred
    }
}

impl client::Handler for Verifier {
    type Error = Error;

    async fn check_server_key(&mut self, presented: &PublicKeyOrCertificate) -> Result<bool> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = presented else {
            return Ok(false);
        };
        let (property, fingerprint) = (&self.property, key.fingerprint(HashAlg::Sha256));
        match &self.expected {
            Some(expected) if expected.key_data() == key.key_data() => {}
            Some(_) => {
                return Err(Error::new(format!(
                    "the host's key is {fingerprint}, which is not {property}.hostKey. Either the key has changed \
                     or this is another machine"
                )));
            }
            None => {
                let advice = format!(
                    "If {fingerprint} is right, set {property}.hostKey to \"{}\"",
                    key.to_openssh()?
                );
                self.warned.call_once(|| {
                    self.cx
                        .warning(format!("the host's key was not verified. {advice}"))
                });
            }
        }
        Ok(true)
    }
}
