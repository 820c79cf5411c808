//! Which proxy stands between us and a server.

use std::net::IpAddr;

use http::Uri;
use plugin_support::url::{Login, Url};

use super::address::Address;
use super::environment::Environment;
use crate::error::{Failure, FailureKind};

pub(super) const PROXY_RULE: &str = "must be a URL that starts with http://, https:// or socks5://";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProxyScheme {
    Http,
    Https,
    Socks5,
}

#[derive(Clone)]
pub(crate) struct Proxy {
    pub scheme: ProxyScheme,
    pub address: Address,
    pub login: Option<Login>,
}

impl Proxy {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let uri: Uri = text.parse().ok()?;
        let (scheme, default_port) = match uri.scheme_str()? {
            "http" => (ProxyScheme::Http, 80),
            "https" => (ProxyScheme::Https, 443),
            "socks5" | "socks5h" => (ProxyScheme::Socks5, 1080),
            _ => return None,
        };
        let url = Url::parse(text)?;
        Some(Self {
            scheme,
            address: Address::of(&url, default_port)?,
            login: url.login(),
        })
    }

    /// The proxy for `server`, by `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, as Go programs read
    /// them.
    pub(super) fn from_environment(
        environment: &Environment,
        server: &Address,
        tls: bool,
    ) -> Result<Option<Self>, Failure> {
        let in_either_case = |name: &str| {
            environment
                .get(name)
                .or_else(|| environment.get(&name.to_lowercase()))
        };
        let variable = if tls { "HTTPS_PROXY" } else { "HTTP_PROXY" };
        let Some(url) = in_either_case(variable) else {
            return Ok(None);
        };
        if is_exempt(server, in_either_case("NO_PROXY").unwrap_or_default()) {
            return Ok(None);
        }
        let scheme = if url.contains("://") { "" } else { "http://" };
        match Self::parse(&format!("{scheme}{url}")) {
            Some(proxy) => Ok(Some(proxy)),
            None => Err(Failure::new(
                FailureKind::Proxy,
                format!("{variable} {PROXY_RULE}"),
            )),
        }
    }
}

fn is_exempt(server: &Address, no_proxy: &str) -> bool {
    let ip = server.host.parse::<IpAddr>().ok();
    if server.host == "localhost" || ip.is_some_and(|ip| ip.is_loopback()) {
        return true;
    }
    let rules = no_proxy.to_ascii_lowercase();
    rules.split(',').any(|rule| covers(rule.trim(), server, ip))
}

/// Whether one entry of `NO_PROXY` covers a server, whose host may be the address `ip`.
fn covers(rule: &str, server: &Address, ip: Option<IpAddr>) -> bool {
    if rule == "*" {
        return true;
    }
    if let Some((network, bits)) = rule.split_once('/') {
        return ip.is_some_and(|ip| is_in_network(ip, network, bits));
    }
    let mut host = rule;
    // The last group of a bare IPv6 address looks like a port.
    if rule.parse::<IpAddr>().is_err() {
        host = rule
            .strip_suffix(&format!(":{}", server.port))
            .unwrap_or(rule);
    }
    let host = host.trim_start_matches('*').trim_matches(['[', ']']);
    match ip {
        Some(ip) => host.parse() == Ok(ip),
        None if host.is_empty() => false,
        None if host.starts_with('.') => server.host.ends_with(host),
        None => server.host == host || server.host.ends_with(&format!(".{host}")),
    }
}

fn is_in_network(ip: IpAddr, network: &str, prefix_length: &str) -> bool {
    let shared_bits = match (ip, network.parse()) {
        (IpAddr::V4(ip), Ok(IpAddr::V4(network))) => {
            (ip.to_bits() ^ network.to_bits()).leading_zeros()
        }
        (IpAddr::V6(ip), Ok(IpAddr::V6(network))) => {
            (ip.to_bits() ^ network.to_bits()).leading_zeros()
        }
        _ => return false,
    };
    prefix_length
        .parse()
        .is_ok_and(|length: u32| shared_bits >= length)
}
