//! Manifests and other files, by path or URL.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kube_yaml::MAX_BYTES;
use plugin_support::url::{self, Url};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::error::{Context, fail};
use crate::{Error, Manifest, Result, platform};

pub use plugin_support::url::display;

/// How long one download may take.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Each reading takes a thread and an open file.
static READINGS: Semaphore = Semaphore::const_new(32);

/// The objects of a file or URL.
pub async fn manifest(location: &str, cancel: &CancellationToken) -> Result<Manifest> {
    Manifest::parse(&text(location, cancel).await?, &url::display(location))
}

/// The text of a file or URL, which must be UTF-8 or UTF-16.
pub async fn text(location: &str, cancel: &CancellationToken) -> Result<String> {
    kube_yaml::decode(bytes(location, cancel).await?).map_err(|error| {
        let location = url::display(location);
        Error::new(format!("{location}:{}: {}", error.line, error.reason))
    })
}

/// The content of a file, or of an `http`, `https` or `file` URL.
pub async fn bytes(location: &str, cancel: &CancellationToken) -> Result<Vec<u8>> {
    let owned = location.to_owned();
    let fetch = move || match Url::parse(&owned) {
        None => read(Path::new(&owned)),
        Some(url) if url.is_http() => download(url),
        Some(url) if url.scheme == "file" => read(&platform::file_of(url)),
        Some(_) => fail!("only http, https and file URLs can be read"),
    };
    let reading = async {
        let _turn = READINGS.acquire().await;
        tokio::task::spawn_blocking(fetch).await
    };
    let outcome = cancel
        .run_until_cancelled(reading)
        .await
        .ok_or_else(Error::cancelled)?;
    outcome
        .map_err(Error::new)
        .flatten()
        .context(format!("cannot read {}", url::display(location)))
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    read_bounded(std::fs::File::open(path).map_err(Error::new)?)
}

pub(crate) fn read_bounded(reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader
        .take(MAX_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(Error::new)?;
    if bytes.len() > MAX_BYTES {
        fail!("it is larger than the limit of {} MiB", MAX_BYTES >> 20);
    }
    Ok(bytes)
}

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but it is small and quick to build"
)]
fn download(url: Url<'_>) -> Result<Vec<u8>> {
    let roots = plugin_support::roots::load();
    let roots = roots
        .iter()
        .map(|root| Certificate::from_der(root).to_owned());
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .root_certs(RootCerts::from(roots));
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_global(Some(TIMEOUT))
        .redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost);
    let mut request = config
        .build()
        .new_agent()
        .get(url.without_login().replace(' ', "%20"));
    if let Some(login) = url.login() {
        request = request.header("Authorization", format!("Basic {}", login.basic()));
    }
    let began = Instant::now();
    let outcome = request.call();
    trace(url, &outcome, began.elapsed());
    match outcome {
        Ok(response) => read_bounded(response.into_body().into_reader()),
        Err(ureq::Error::StatusCode(code)) => fail!("the server answered with HTTP status {code}"),
        Err(ureq::Error::Timeout(_)) => fail!(
            "the server did not answer within {} seconds",
            TIMEOUT.as_secs()
        ),
        Err(ureq::Error::BadUri(_) | ureq::Error::Http(_)) => fail!("the URL is malformed"),
        Err(error) => Err(Error::new(error)),
    }
}

/// Only the origin is shown, since a path or a query may hold a token.
fn trace<B>(url: Url<'_>, outcome: &Result<ureq::http::Response<B>, ureq::Error>, took: Duration) {
    let status = || match outcome {
        Ok(response) => response.status().as_u16().to_string(),
        Err(ureq::Error::StatusCode(code)) => code.to_string(),
        Err(_) => "no answer".to_owned(),
    };
    tracing::debug!(
        "GET {}/…: {} in {} ms",
        url.origin(),
        status(),
        took.as_millis()
    );
}
