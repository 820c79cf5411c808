//! The layer that follows redirects.
//!
//! The request goes on with its credentials and its body. So it never leaves TLS, and it goes to
//! another host only if the kubeconfig's own authority must vouch for that host. A redirect that
//! would turn a write into a read is refused too.

use std::collections::HashMap;
use std::sync::Arc;

use http::Method;
use http::header::LOCATION;
use http::response::Parts;
use parking_lot::Mutex;
use plugin_support::url::Url;

use crate::error::{Error, Failure, FailureKind, Result};
use crate::kubeconfig::Endpoint;
use crate::transport::Transport;

/// How many redirects one attempt may follow.
pub(super) const MOST_REDIRECTS: usize = 10;

/// The `Location` of a reply that is a redirect.
pub(super) fn location(head: &Parts) -> Option<&str> {
    if !matches!(head.status.as_u16(), 301..=303 | 307 | 308) {
        return None;
    }
    head.headers.get(LOCATION)?.to_str().ok()
}

/// The URL at which to repeat a request to the URL `from`. `home` is the kubeconfig's server.
pub(super) fn next_url(
    home: &Endpoint,
    method: &Method,
    from: &str,
    code: u16,
    location: &str,
) -> Result<String> {
    let unusable = || Error::InvalidReply(format!("the server answered {code} with a bad address"));
    let to = resolve(from, location).ok_or_else(unusable)?;
    let old = Endpoint::at(from).ok_or_else(unusable)?;
    let new = Endpoint::at(&to).ok_or_else(unusable)?;
    let keeps_the_method = matches!(code, 307 | 308);
    let is_vouched_for = new.tls && home.authority.is_some();
    let is_same_host = old.address.host.eq_ignore_ascii_case(&new.address.host);
    let objection = if old.tls && !new.tls {
        "which has no TLS"
    } else if !is_same_host && !is_vouched_for {
        "another host, and the kubeconfig has no certificate authority to vouch for it"
    } else if !keeps_the_method && method != Method::GET {
        "in a way that would drop the write"
    } else {
        return Ok(to);
    };
    let origin = Url::parse(&to).ok_or_else(unusable)?.origin();
    Err(Error::InvalidReply(format!(
        "the server redirects ({code}) to {origin}, {objection}. Check the `server` address and \
         the credentials in the kubeconfig"
    )))
}

fn resolve(from: &str, location: &str) -> Option<String> {
    let from = Url::parse(from)?;
    let location = location.split('#').next()?;
    Some(if let Some(absolute) = Url::parse(location) {
        absolute.without_login()
    } else if location.starts_with("//") {
        format!("{}:{location}", from.scheme)
    } else if location.starts_with('/') {
        from.origin() + location
    } else if location.starts_with('?') {
        from.origin() + from.path() + location
    } else {
        let (folder, _) = from.path().rsplit_once('/')?;
        format!("{}{folder}/{location}", from.origin())
    })
}

/// Callers take an absent server for a deleted cluster, but this one has just answered.
pub(super) fn failure_after_redirect(failure: Failure) -> Failure {
    if !failure.kind.means_absent_server() {
        return failure;
    }
    let message = format!("{}, after a redirect", failure.message);
    Failure::new(FailureKind::Reset, message)
}

/// The ways to the servers that redirects have named, by origin.
#[derive(Default)]
pub(super) struct Detours(Mutex<HashMap<String, Arc<Transport>>>);

impl Detours {
    /// The way to `url`, with the trust and the proxy of `home`. `None` if that is `home` itself.
    pub fn to(&self, url: &str, home: &Endpoint) -> Option<Arc<Transport>> {
        let origin = Url::parse(url)?.origin();
        let there = Endpoint::at(&origin)?;
        if there.address == home.address && there.tls == home.tls {
            return None;
        }
        let mut known = self.0.lock();
        let transport = known.entry(origin).or_insert_with(|| {
            Arc::new(Transport::new(Endpoint {
                url: there.url,
                address: there.address,
                tls: there.tls,
                ..home.clone()
            }))
        });
        Some(transport.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_is_followed_unless_it_loses_the_write_or_exposes_the_login() {
        let home = Endpoint::at("https://a.test").unwrap();
        let (get, delete) = (&Method::GET, &Method::DELETE);
        for (method, code, location, expected) in [
            (delete, 307, "/b?c", Ok("https://a.test/b?c")),
            (delete, 308, "//A.test/c", Ok("https://A.test/c")),
            (get, 307, "https://u:p@a.test:1/c", Ok("https://a.test:1/c")),
            (delete, 308, "//b.test/c", Err("another host")),
            (get, 307, "https://sub.a.test/", Err("another host")),
            (get, 307, "https://a.test@b.test/", Err("another host")),
            (get, 307, "//a.test:443@b.test/", Err("another host")),
            (get, 301, "v2#top", Ok("https://a.test/api/v2")),
            (get, 302, "https://a.test:2/", Ok("https://a.test:2/")),
            (delete, 302, "/b", Err("would drop the write")),
            (get, 307, "http://a.test/", Err("has no TLS")),
            (
                get,
                302,
                "https://b.test/?key=1",
                Err("to https://b.test, "),
            ),
            (get, 307, "ftp://a.test/", Err("a bad address")),
        ] {
            let next = next_url(&home, method, "https://a.test/api/v1?x=1", code, location);
            match expected {
                Ok(url) => assert_eq!(next.unwrap(), url),
                Err(words) => assert!(next.unwrap_err().to_string().contains(words), "{words}"),
            }
        }
    }
}
