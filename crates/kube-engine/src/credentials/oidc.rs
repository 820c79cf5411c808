//! The `oidc` auth provider: an ID token, renewed at its issuer with a refresh token.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::request::Builder;
use http_body_util::Full;
use jiff::Timestamp;
use plugin_support::url::Login;
use serde_json::Value;
use tokio::time::{Instant, timeout};

use super::credential::has_passed;
use crate::elapsed::Elapsed;
use crate::error::{Error, Failure, FailureKind};
use crate::kubeconfig::{Endpoint, Entry, Environment};
use crate::percent::escape;
use crate::transport::{Lane, Transport};

const EXPIRY_MARGIN_SECONDS: i64 = 10;
const ISSUER_LIMIT: Duration = Duration::from_secs(20);
/// A shorter token could stand in a kubeconfig by chance, so it is not replaced there.
const SHORTEST_SAVED_TOKEN: usize = 16;

/// Either is empty if there is none.
#[derive(Clone)]
pub(super) struct Tokens {
    pub id: String,
    refresh: String,
}

impl Tokens {
    fn in_kubeconfig(config: &Entry) -> Result<Self, Failure> {
        Ok(Self {
            id: config.text("id-token")?.unwrap_or_default().to_owned(),
            refresh: config.text("refresh-token")?.unwrap_or_default().to_owned(),
        })
    }

    /// A little before the ID token's `exp` claim.
    pub fn expires(&self) -> Option<Timestamp> {
        let payload = self.id.split('.').nth(1)?.trim_end_matches('=');
        let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(payload).ok()?).ok()?;
        let expiry = claims["exp"].as_f64()? as i64;
        Timestamp::from_second(expiry.saturating_sub(EXPIRY_MARGIN_SECONDS)).ok()
    }
}

/// The tokens held, or else the kubeconfig's, renewed if they have expired or were refused.
pub(super) async fn current(
    config: &Entry,
    held: Option<Tokens>,
    is_refused: bool,
) -> Result<Tokens, Failure> {
    let old = match held {
        Some(held) => held,
        None => Tokens::in_kubeconfig(config)?,
    };
    let is_unexpired = !old.id.is_empty() && !has_passed(old.expires());
    let can_renew = !old.refresh.is_empty();
    if is_unexpired && !(is_refused && can_renew) {
        return Ok(old);
    }
    if !can_renew {
        return Err(failed("the kubeconfig has no refresh-token"));
    }

    let began = Instant::now();
    let renewed = timeout(ISSUER_LIMIT, renew(config, &old.refresh))
        .await
        .unwrap_or_else(|_| Err(failed("the issuer did not answer in time")));
    tracing::debug!(
        "OIDC token refresh: {} in {}",
        if renewed.is_ok() {
            "succeeded"
        } else {
            "failed"
        },
        Elapsed(began.elapsed())
    );
    let new = renewed?;
    if let Some(file) = &config.file {
        // As with kubectl, a kubeconfig that cannot be written does not stop the login.
        let _ = save(file, &old, &new);
    }
    Ok(new)
}

fn failed(why: &str) -> Failure {
    Failure::new(
        FailureKind::Credentials,
        format!("the OIDC token is no longer valid and was not renewed: {why}"),
    )
}

async fn renew(config: &Entry, refresh_token: &str) -> Result<Tokens, Failure> {
    let issuer = config.required("idp-issuer-url")?.trim_end_matches('/');
    let client_id = config.required("client-id")?;
    let metadata_url = format!("{issuer}/.well-known/openid-configuration");
    let metadata = send(config, &metadata_url, Builder::new(), Bytes::new()).await?;
    let Some(token_url) = metadata["token_endpoint"].as_str() else {
        return Err(failed("the issuer names no token endpoint"));
    };
    let answer = redeem(config, token_url, client_id, refresh_token).await?;
    let Some(id) = answer["id_token"].as_str() else {
        return Err(failed("the issuer sent no ID token"));
    };
    let refresh = match answer["refresh_token"].as_str() {
        None | Some("") => refresh_token,
        Some(next) => next,
    };
    Ok(Tokens {
        id: id.to_owned(),
        refresh: refresh.to_owned(),
    })
}

/// Trades a refresh token for new tokens.
///
/// Issuers differ on where they want the client's secret: in a header, or in the form.
async fn redeem(
    config: &Entry,
    url: &str,
    client_id: &str,
    refresh_token: &str,
) -> Result<Value, Failure> {
    let post = || {
        Builder::new()
            .method("POST")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
    };
    let mut form = format!(
        "grant_type=refresh_token&refresh_token={}",
        escape(refresh_token)
    );
    let secret = config.text("client-secret")?;
    if let Some(secret) = secret {
        let login = Login {
            username: escape(client_id),
            password: escape(secret),
        };
        let request = post().header(AUTHORIZATION, format!("Basic {}", login.basic()));
        if let Ok(answer) = send(config, url, request, form.clone().into()).await {
            return Ok(answer);
        }
    }
    form += &format!("&client_id={}", escape(client_id));
    if let Some(secret) = secret {
        form += &format!("&client_secret={}", escape(secret));
    }
    send(config, url, post(), form.into()).await
}

/// Sends one request to the issuer, with no retry.
async fn send(config: &Entry, url: &str, request: Builder, body: Bytes) -> Result<Value, Failure> {
    let Some(mut endpoint) = Endpoint::at(url) else {
        return Err(failed("the issuer's address is not a URL"));
    };
    endpoint.authority = config.material("idp-certificate-authority")?;
    endpoint.use_proxy_of(&Environment::of_process())?;
    let request = request
        .uri(url)
        .header(ACCEPT, "application/json")
        .body(Full::new(body))
        .map_err(|error| failed(&error.to_string()))?;

    let issuer = endpoint.address.to_string();
    let unanswered = |error| match error {
        Error::Connection(failure) => failed(&failure.message),
        _ => failed(&format!("{issuer} did not answer with JSON")),
    };
    let transport = Transport::new(endpoint);
    let connection = transport
        .connect(Lane::Requests, None)
        .await
        .map_err(|failure| failed(&failure.message))?;
    let mut response = connection
        .send(request)
        .await
        .map_err(|attempt| unanswered(attempt.error))?;
    let status = response.head.status;
    if !status.is_success() {
        return Err(failed(&format!("{issuer} answered {status}")));
    }
    response.json().await.map_err(unanswered)
}

/// Puts the new tokens where the old ones stand and changes nothing else. Many issuers accept a
/// refresh token only once, so the user would otherwise be logged out.
fn save(file: &Path, old: &Tokens, new: &Tokens) -> std::io::Result<()> {
    let file = file.canonicalize()?;
    let mut text = kube_yaml::decode(std::fs::read(&file)?).map_err(std::io::Error::other)?;
    for (old, new) in [(&old.id, &new.id), (&old.refresh, &new.refresh)] {
        if old.len() >= SHORTEST_SAVED_TOKEN && needs_no_quoting(new) {
            text = text.replace(old, new);
        }
    }
    let mut replacement = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
    plugin_support::platform::copy_permissions(&file, replacement.path())?;
    replacement.write_all(text.as_bytes())?;
    replacement.persist(&file)?;
    Ok(())
}

fn needs_no_quoting(token: &str) -> bool {
    token
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-._~+/=".contains(&byte))
}
