//! The credentials to send now. They are fetched once for all callers, and again when they expire or are refused.

mod exec;
mod oidc;

use std::sync::Arc;
use std::time::Duration;

use http::HeaderValue;
use jiff::Timestamp;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::error::{Failure, FailureKind};
use crate::kubeconfig::user::{Login, User};
use crate::kubeconfig::{Connection, Material};
use crate::transport::Identity;

/// How often a token or certificate file is read again, since others rotate it.
const FILE_LIFETIME: Duration = Duration::from_secs(60);

pub(crate) struct Credential {
    pub authorization: Option<HeaderValue>,
    pub identity: Option<Identity>,
    expires: Option<Timestamp>,
}

pub(crate) struct Credentials {
    user: User,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The last attempt, and when it ended.
    last: Option<(Instant, Result<Arc<Credential>, Failure>)>,
    refused: bool,
    oidc: Option<oidc::Tokens>,
}

impl Credentials {
    pub fn new(connection: &Connection) -> Self {
        Self {
            user: connection.user.clone(),
            state: Mutex::default(),
        }
    }

    pub async fn current(&self) -> Result<Arc<Credential>, Failure> {
        let asked = Instant::now();
        let mut state = self.state.lock().await;
        match &state.last {
            Some((ended, outcome)) if *ended > asked => return outcome.clone(),
            Some((_, Ok(held)))
                if !state.refused && held.expires.is_none_or(|at| Timestamp::now() < at) =>
            {
                return Ok(held.clone());
            }
            _ => {}
        }
        let outcome = Box::pin(self.fetch(&mut state)).await.map(Arc::new);
        state.refused = false;
        state.last = Some((Instant::now(), outcome.clone()));
        outcome
    }

    /// Notes that the server refused a credential, and says whether a new one could be different.
    pub async fn reject(&self, credential: &Arc<Credential>) -> bool {
        let mut state = self.state.lock().await;
        state.refused |=
            matches!(&state.last, Some((_, Ok(held))) if Arc::ptr_eq(held, credential));
        self.reads_files() || matches!(self.user.login, Login::Exec(_) | Login::Oidc(_))
    }

    fn reads_files(&self) -> bool {
        matches!(self.user.login, Login::TokenFile(..))
            || matches!(self.user.certificate, Some((Material::File(_), _)))
    }

    async fn fetch(&self, state: &mut State) -> Result<Credential, Failure> {
        let mut expires = self.reads_files().then(|| Timestamp::now() + FILE_LIFETIME);
        let authorization = match &self.user.login {
            Login::None => None,
            Login::Token(token) => Some(header("Bearer", token)?),
            Login::Basic(pair) => Some(header("Basic", pair)?),
            Login::TokenFile(path, fallback) => {
                let file = Material::File(path.clone());
                let token = file.read("token file", FailureKind::Credentials);
                let token = token.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
                Some(header(
                    "Bearer",
                    &token.or_else(|failure| fallback.clone().ok_or(failure))?,
                )?)
            }
            Login::Exec(plugin) => return exec::run(plugin).await,
            Login::Oidc(config) => {
                let tokens = oidc::current(config, state.oidc.clone(), state.refused).await?;
                expires = tokens.expires();
                Some(header("Bearer", &state.oidc.insert(tokens).id)?)
            }
        };
        let identity = self.user.certificate.as_ref().map(|(certificate, key)| {
            let certificate = certificate.read("client certificate", FailureKind::Credentials)?;
            Identity::from_pem(
                &certificate,
                &key.read("client key", FailureKind::Credentials)?,
            )
        });
        Ok(Credential {
            authorization,
            identity: identity.transpose()?,
            expires,
        })
    }
}

fn header(scheme: &str, secret: &str) -> Result<HeaderValue, Failure> {
    let value = HeaderValue::try_from(format!("{scheme} {}", secret.trim()))
        .ok()
        .filter(|_| !secret.trim().is_empty());
    let mut value = value.ok_or_else(|| {
        Failure::new(
            FailureKind::Credentials,
            "the token is empty or spans lines",
        )
    })?;
    value.set_sensitive(true);
    Ok(value)
}
