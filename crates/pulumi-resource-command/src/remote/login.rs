//! Logging in: by key, by password, by answering prompts with the password, and by agent, in that
//! order.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pulumi_provider::prelude::*;
use russh::client::{Handle, KeyboardInteractiveAuthResponse as Prompted};
use russh::keys::agent::AgentIdentity;
use russh::keys::{Algorithm, HashAlg, PrivateKey, PrivateKeyWithHashAlg};

use super::host::Host;
use super::host_key::Verifier;
use super::private_key;
use crate::platform::connect_to_agent;

pub struct Credentials<'a> {
    user: &'a str,
    key: Option<Arc<PrivateKey>>,
    password: Option<&'a str>,
    agent: Option<PathBuf>,
}

fn exposed(secret: &Option<Secret<String>>) -> Option<&str> {
    secret.as_ref().map(|secret| secret.expose().as_str())
}

fn private_key(host: &Host) -> Result<Option<PrivateKey>> {
    let Some(text) = exposed(&host.private_key) else {
        return Ok(None);
    };
    let passphrase = exposed(&host.private_key_password).filter(|text| !text.is_empty());
    match private_key::read(text, passphrase) {
        Ok(key) => Ok(Some(key)),
        Err(error) => Err(Error::new(format!(
            "cannot read privateKey ({error}). Give the key's text, not its path, and the right \
             privateKeyPassword if it is encrypted"
        ))),
    }
}

impl<'a> Credentials<'a> {
    pub fn of(host: &'a Host) -> Result<Self> {
        let agent = host
            .agent_socket_path
            .clone()
            .or_else(|| std::env::var_os("SSH_AUTH_SOCK").map(PathBuf::from));
        Ok(Self {
            user: &host.user,
            key: private_key(host)?.map(Arc::new),
            password: exposed(&host.password),
            agent,
        })
    }

    pub async fn log_in(&self, handle: &mut Handle<Verifier>) -> Result<()> {
        let mut tried = Vec::new();
        if let Some(key) = &self.key {
            let hash = hash_for(handle, key.algorithm()).await?;
            let key = PrivateKeyWithHashAlg::new(key.clone(), hash);
            let outcome = handle.authenticate_publickey(self.user, key).await?;
            if outcome.success() {
                return Ok(());
            }
            tried.push("the key".to_owned());
        }
        if let Some(password) = self.password {
            let outcome = handle.authenticate_password(self.user, password).await?;
            if outcome.success() || self.answer_prompts(handle, password).await? {
                return Ok(());
            }
            tried.push("the password".to_owned());
        }
        if let Some(socket) = &self.agent {
            match self.ask_agent(handle, socket).await {
                Ok(true) => return Ok(()),
                Ok(false) => tried.push("the agent's keys".to_owned()),
                Err(error) => tried.push(format!("the agent, which failed: {error}")),
            }
        }
        if tried.is_empty() && handle.authenticate_none(self.user).await?.success() {
            return Ok(());
        }
        let tried = if tried.is_empty() {
            "nothing; set privateKey or password".into()
        } else {
            tried.join(", ")
        };
        Err(Error::new(format!(
            "the host refused the login. Tried {tried}"
        )))
    }

    async fn answer_prompts(&self, handle: &mut Handle<Verifier>, password: &str) -> Result<bool> {
        let mut reply = handle
            .authenticate_keyboard_interactive_start(self.user, None)
            .await?;
        while let Prompted::InfoRequest { prompts, .. } = &reply {
            reply = handle
                .authenticate_keyboard_interactive_respond(vec![password.to_owned(); prompts.len()])
                .await?;
        }
        Ok(matches!(reply, Prompted::Success))
    }

    async fn ask_agent(&self, handle: &mut Handle<Verifier>, socket: &Path) -> Result<bool> {
        let mut agent = connect_to_agent(socket).await?;
        for identity in agent.request_identities().await? {
            let outcome = match identity {
                AgentIdentity::PublicKey { key, .. } => {
                    let hash = hash_for(handle, key.algorithm()).await?;
                    handle
                        .authenticate_publickey_with(self.user, key, hash, &mut agent)
                        .await?
                }
                AgentIdentity::Certificate { certificate, .. } => {
                    let hash = hash_for(handle, certificate.algorithm()).await?;
                    handle
                        .authenticate_certificate_with(self.user, certificate, hash, &mut agent)
                        .await?
                }
            };
            if outcome.success() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Only RSA signatures have a choice of hash.
async fn hash_for(handle: &Handle<Verifier>, algorithm: Algorithm) -> Result<Option<HashAlg>> {
    if !algorithm.is_rsa() {
        return Ok(None);
    }
    Ok(handle.best_supported_rsa_hash().await?.flatten())
}
