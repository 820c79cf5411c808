//! Takes URLs apart, so that the credentials in them stay out of messages and arguments.

use base64::Engine as _;
use percent_encoding::percent_decode_str;

/// A username and password.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Login {
    /// The part before the colon.
    pub username: String,
    /// The part after it, or empty.
    pub password: String,
}

impl Login {
    /// The token of HTTP basic authentication.
    pub fn basic(&self) -> String {
        base64::engine::general_purpose::STANDARD
            .encode(format!("{}:{}", self.username, self.password))
    }
}

/// `scheme://user@host/rest`.
#[derive(Clone, Copy)]
pub struct Url<'a> {
    /// Such as `https`.
    pub scheme: &'a str,
    user: Option<&'a str>,
    /// With the port.
    pub host: &'a str,
    /// The path, query and fragment.
    pub rest: &'a str,
}

impl<'a> Url<'a> {
    /// `None` for a text with no scheme, such as a path.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (scheme, after) = text.split_once("://")?;
        let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
        if !is_scheme {
            return None;
        }
        let (authority, rest) = after.split_at(after.find(['/', '?', '#']).unwrap_or(after.len()));
        let (user, host) = match authority.rsplit_once('@') {
            Some((user, host)) => (Some(user), host),
            None => (None, authority),
        };
        Some(Self {
            scheme,
            user,
            host,
            rest,
        })
    }

    /// Whether the scheme is `http` or `https`.
    pub fn is_http(&self) -> bool {
        ["http", "https"]
            .iter()
            .any(|scheme| self.scheme.eq_ignore_ascii_case(scheme))
    }

    /// The login before the host, percent-decoded.
    pub fn login(&self) -> Option<Login> {
        let user = self.user?;
        let (username, password) = user.split_once(':').unwrap_or((user, ""));
        Some(Login {
            username: decode(username),
            password: decode(password),
        })
    }

    /// `scheme://host`.
    pub fn origin(&self) -> String {
        format!("{}://{}", self.scheme, self.host)
    }

    /// The path, without the query and the fragment.
    pub fn path(&self) -> &'a str {
        self.rest.split(['?', '#']).next().unwrap_or_default()
    }

    /// The whole URL but its login.
    pub fn without_login(&self) -> String {
        self.origin() + self.rest
    }
}

/// Undoes percent-encoding.
pub fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// A path as it is, or a URL without its login and its query, which may hold a token.
pub fn display(location: &str) -> String {
    match Url::parse(location) {
        Some(url) => url.origin() + url.path(),
        None => location.to_owned(),
    }
}

/// A program's message without the logins of the URLs that it quotes.
pub fn without_logins(message: &str) -> String {
    let mut parts = message.split("://");
    let mut cleaned = parts.next().unwrap_or_default().to_owned();
    for after_scheme in parts {
        let ends_authority = |c: char| c == '/' || c.is_whitespace();
        let authority = after_scheme
            .split(ends_authority)
            .next()
            .unwrap_or_default();
        let host_start = authority.rfind('@').map_or(0, |at| at + 1);
        cleaned.push_str("://");
        cleaned.push_str(&after_scheme[host_start..]);
    }
    cleaned
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_split_off() {
        let text = "https://me:p%40ss@example.test:8443/a@b.yaml?token=t";
        let url = Url::parse(text).unwrap();
        assert_eq!(url.login().unwrap().password, "p@ss");
        assert_eq!(
            url.without_login(),
            "https://example.test:8443/a@b.yaml?token=t"
        );
        assert_eq!(display(text), "https://example.test:8443/a@b.yaml");
        assert_eq!(
            without_logins("no 'http://a:b@c/d@e', nor ssh://f g@h"),
            "no 'http://c/d@e', nor ssh://f g@h"
        );
        assert!(Url::parse("./odd://name").is_none());
    }
}
