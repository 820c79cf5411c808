//! Fetching credentials once for all callers, and again when they expire or are refused.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::credential::{Credential, authorization, has_passed};
use super::{exec, oidc};
use crate::error::{Failure, FailureKind};
use crate::kubeconfig::{AuthMethod, Material, User};
use crate::transport::Identity;

/// How often a token or certificate file is read again, since others rotate it.
const FILE_LIFETIME: Duration = Duration::from_secs(60);
/// Until failed logins have taken this long in all, every caller tries afresh. After that a failure
/// stands for as long as they have taken, so that a large stack does not wait for each resource.
const TIME_FOR_FAILURES: Duration = Duration::from_secs(5);

/// The credentials of one user.
pub(crate) struct Credentials {
    user: User,
    /// Locked during a fetch, so that callers share it.
    state: Mutex<State>,
    /// What the plugin has said since it last succeeded. Another try need not repeat it.
    shown: parking_lot::Mutex<HashSet<String>>,
}

#[derive(Default)]
struct State {
    last: Option<Fetch>,
    /// Whether the server refused what the last fetch gave.
    is_refused: bool,
    /// How long the fetches since the last success have taken.
    time_lost: Duration,
    oidc: Option<oidc::Tokens>,
}

struct Fetch {
    ended: Instant,
    outcome: Result<Arc<Credential>, Failure>,
}

impl Credentials {
    pub fn new(user: User) -> Self {
        Self {
            user,
            state: Mutex::default(),
            shown: Default::default(),
        }
    }

    pub async fn current(&self) -> Result<Arc<Credential>, Failure> {
        let asked = Instant::now();
        let mut state = self.state.lock().await;
        if let Some(last) = &state.last {
            // A fetch that ended while we waited for the lock is ours too, even if it failed.
            if last.ended > asked {
                return last.outcome.clone();
            }
            if let Ok(held) = &last.outcome
                && !state.is_refused
                && !has_passed(held.expires)
            {
                return Ok(held.clone());
            }
            if state.time_lost > TIME_FOR_FAILURES && last.ended.elapsed() < state.time_lost {
                return last.outcome.clone();
            }
        }
        let began = Instant::now();
        let outcome = Box::pin(self.fetch(&mut state)).await.map(Arc::new);
        if outcome.is_ok() {
            state.time_lost = Duration::ZERO;
            self.shown.lock().clear();
        } else {
            state.time_lost += began.elapsed();
        }
        state.is_refused = false;
        state.last = Some(Fetch {
            ended: Instant::now(),
            outcome: outcome.clone(),
        });
        outcome
    }

    /// Has the next caller fetch a new credential, unless that has happened since `refused` was
    /// handed out.
    pub async fn note_refusal(&self, refused: &Arc<Credential>) {
        let mut state = self.state.lock().await;
        if let Some(last) = &state.last
            && let Ok(held) = &last.outcome
            && Arc::ptr_eq(held, refused)
        {
            state.is_refused = true;
        }
    }

    /// Whether a new fetch could give a different credential.
    pub fn can_change(&self) -> bool {
        self.reads_files() || matches!(self.user.method, AuthMethod::Exec(_) | AuthMethod::Oidc(_))
    }

    fn reads_files(&self) -> bool {
        matches!(self.user.method, AuthMethod::TokenFile { .. })
            || matches!(self.user.certificate, Some((Material::File(_), _)))
    }

    async fn fetch(&self, state: &mut State) -> Result<Credential, Failure> {
        let mut expires = None;
        if self.reads_files() {
            expires = Some(Timestamp::now() + FILE_LIFETIME);
        }
        let authorization = match &self.user.method {
            AuthMethod::None => None,
            AuthMethod::Token(token) => Some(authorization("Bearer", token)?),
            AuthMethod::Basic(login) => Some(authorization("Basic", &login.basic())?),
            AuthMethod::TokenFile { path, fallback } => {
                let token = read_token(path, fallback.as_deref())?;
                Some(authorization("Bearer", &token)?)
            }
            AuthMethod::Exec(plugin) => {
                return exec::run(plugin, &|text: &str| self.show(text)).await;
            }
            AuthMethod::Oidc(config) => {
                let tokens = oidc::current(config, state.oidc.clone(), state.is_refused).await?;
                let tokens = state.oidc.insert(tokens);
                expires = tokens.expires();
                Some(authorization("Bearer", &tokens.id)?)
            }
        };
        Ok(Credential {
            authorization,
            identity: self.read_identity()?,
            expires,
        })
    }

    fn show(&self, text: &str) {
        if let Some(show) = &self.user.show_login
            && self.shown.lock().insert(text.to_owned())
        {
            show(text);
        }
    }

    fn read_identity(&self) -> Result<Option<Identity>, Failure> {
        let Some((certificate, key)) = &self.user.certificate else {
            return Ok(None);
        };
        let certificate = certificate.read("client certificate", FailureKind::Credentials)?;
        let key = key.read("client key", FailureKind::Credentials)?;
        Identity::from_pem(&certificate, &key).map(Some)
    }
}

fn read_token(path: &Path, fallback: Option<&str>) -> Result<String, Failure> {
    let file = Material::File(path.to_owned());
    match file.read("token file", FailureKind::Credentials) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Err(failure) => fallback.map(str::to_owned).ok_or(failure),
    }
}
