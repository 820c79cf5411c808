//! The `oidc` auth provider: an ID token, renewed at its issuer with a refresh token.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use http_body_util::Full;
use jiff::Timestamp;
use serde_json::Value;

use crate::error::{Error, Failure, FailureKind};
use crate::kubeconfig::{Endpoint, Entry, Environment};
use crate::request::escape;
use crate::response::read_reply;
use crate::transport::{Lane, Transport};

const EXPIRY_MARGIN_SECONDS: i64 = 10;
const ISSUER_LIMIT: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub(super) struct Tokens {
    pub id: String,
    refresh: String,
}

impl Tokens {
    pub fn expires(&self) -> Option<Timestamp> {
        let claims = URL_SAFE_NO_PAD
            .decode(self.id.split('.').nth(1)?.trim_end_matches('='))
            .ok()?;
        let expiry = serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()?;
        Timestamp::from_second((expiry as i64).saturating_sub(EXPIRY_MARGIN_SECONDS)).ok()
    }
}

/// The tokens held, or else the kubeconfig's, renewed if they have expired or were refused.
pub(super) async fn current(
    config: &Entry,
    held: Option<Tokens>,
    refused: bool,
) -> Result<Tokens, Failure> {
    let text = |key| {
        config
            .text(key)
            .map(|text| text.unwrap_or_default().to_owned())
    };
    let old = held.unwrap_or(Tokens {
        id: text("id-token")?,
        refresh: text("refresh-token")?,
    });
    let usable = !old.id.is_empty() && old.expires().is_none_or(|at| Timestamp::now() < at);
    match (usable, old.refresh.is_empty()) {
        (true, cannot_renew) if cannot_renew || !refused => return Ok(old),
        (false, true) => return Err(failed("the kubeconfig has no refresh-token")),
        _ => {}
    }
    let renewed = tokio::time::timeout(ISSUER_LIMIT, renew(config, &old.refresh)).await;
    let new = renewed.map_err(|_| failed("the issuer did not answer in time"))??;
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

async fn renew(config: &Entry, refresh: &str) -> Result<Tokens, Failure> {
    let required = |key| {
        config
            .text(key)?
            .ok_or_else(|| config.wrong(key, "is missing"))
    };
    let (issuer, client) = (
        required("idp-issuer-url")?.trim_end_matches('/'),
        required("client-id")?,
    );
    let metadata = call(
        config,
        &format!("{issuer}/.well-known/openid-configuration"),
        None,
        None,
    )
    .await?;
    let url = metadata["token_endpoint"]
        .as_str()
        .ok_or_else(|| failed("the issuer names no token endpoint"))?;
    let form = format!("grant_type=refresh_token&refresh_token={}", escape(refresh));
    let secret = config.text("client-secret")?;
    // Issuers differ on where they want the client's secret: in a header, or in the form.
    let basic =
        secret.map(|secret| STANDARD.encode(format!("{}:{}", escape(client), escape(secret))));
    let mut answer = None;
    if basic.is_some() {
        answer = call(config, url, Some(form.clone()), basic).await.ok();
    }
    let answer = match answer {
        Some(answer) => answer,
        None => {
            let secret = secret
                .map(|secret| format!("&client_secret={}", escape(secret)))
                .unwrap_or_default();
            call(
                config,
                url,
                Some(format!("{form}&client_id={}{secret}", escape(client))),
                None,
            )
            .await?
        }
    };
    Ok(Tokens {
        id: answer["id_token"]
            .as_str()
            .ok_or_else(|| failed("the issuer sent no ID token"))?
            .to_owned(),
        refresh: answer["refresh_token"]
            .as_str()
            .filter(|token| !token.is_empty())
            .unwrap_or(refresh)
            .to_owned(),
    })
}

async fn call(
    config: &Entry,
    url: &str,
    form: Option<String>,
    basic: Option<String>,
) -> Result<Value, Failure> {
    let mut endpoint =
        Endpoint::at(url).ok_or_else(|| failed("the issuer's address is not a URL"))?;
    endpoint.authority = config.material("idp-certificate-authority")?;
    endpoint.use_proxy_of(&Environment::of_process())?;
    let issuer = endpoint.address.to_string();
    let mut request = http::Request::builder()
        .uri(url)
        .header("accept", "application/json");
    if form.is_some() {
        request = request
            .method("POST")
            .header("content-type", "application/x-www-form-urlencoded");
    }
    if let Some(basic) = basic {
        request = request.header("authorization", format!("Basic {basic}"));
    }
    let request = request
        .body(Full::from(form.unwrap_or_default()))
        .map_err(|error| failed(&error.to_string()))?;
    let unanswered = |error| match error {
        Error::Connection(failure) => failed(&failure.message),
        _ => failed(&format!("{issuer} did not answer with JSON")),
    };
    let transport = Transport::new(endpoint);
    let link = transport
        .link(Lane::Requests, None)
        .await
        .map_err(|failure| failed(&failure.message))?;
    let response = link
        .send(request)
        .await
        .map_err(|setback| unanswered(setback.error))?;
    if !response.head.status.is_success() {
        return Err(failed(&format!(
            "{issuer} answered {}",
            response.head.status
        )));
    }
    Ok(read_reply(response).await.map_err(unanswered)?.object)
}

/// Puts the new tokens where the old ones stand and changes nothing else. Many issuers accept a refresh token only
/// once, so the user would otherwise be logged out.
fn save(file: &Path, old: &Tokens, new: &Tokens) -> std::io::Result<()> {
    let file = file.canonicalize()?;
    let mut text = std::fs::read_to_string(&file)?;
    let plain = |token: &str| {
        token
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._~+/=".contains(&byte))
    };
    for (old, new) in [(&old.id, &new.id), (&old.refresh, &new.refresh)] {
        if old.len() >= 16 && plain(new) {
            text = text.replace(old, new);
        }
    }
    let mut replacement = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
    replacement.write_all(text.as_bytes())?;
    replacement
        .as_file()
        .set_permissions(file.metadata()?.permissions())?;
    replacement
        .persist(&file)
        .map(drop)
        .map_err(|error| error.error)
}
