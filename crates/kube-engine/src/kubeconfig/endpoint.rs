//! Where a server is, how it proves who it is, and the proxy on the way.

use std::fmt;
use std::net::IpAddr;

use http::Uri;
use percent_encoding::percent_decode_str;

use super::Environment;
use super::entry::{Entry, Material};
use crate::error::{Failure, FailureKind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    /// A name or an IP address, without brackets.
    pub host: String,
    pub port: u16,
}

impl Address {
    fn of(uri: &Uri, default_port: u16) -> Option<Self> {
        let host = uri.host().filter(|host| !host.is_empty())?;
        let port = match uri
            .authority()?
            .as_str()
            .rsplit('@')
            .next()?
            .strip_prefix(host)?
        {
            "" | ":" => default_port,
            _ => uri.port_u16()?,
        };
        Some(Self {
            host: host.trim_matches(['[', ']']).to_ascii_lowercase(),
            port,
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') {
            write!(f, "[{host}]:{port}")
        } else {
            write!(f, "{host}:{port}")
        }
    }
}

#[derive(Clone)]
pub(crate) struct Endpoint {
    /// Scheme, authority and any path prefix.
    pub url: String,
    pub address: Address,
    pub tls: bool,
    /// `None` trusts the system's roots.
    pub authority: Option<Material>,
    pub skip_verify: bool,
    pub server_name: Option<String>,
    pub proxy: Option<Proxy>,
}

impl Endpoint {
    pub(super) fn read(
        cluster: &Entry,
        user: &Entry,
        environment: &Environment,
    ) -> Result<Self, Failure> {
        let server = cluster
            .text("server")?
            .ok_or_else(|| cluster.wrong("server", "is missing"))?
            .trim();
        let authority = cluster.material("certificate-authority")?;
        let skip_verify = cluster.flag("insecure-skip-tls-verify")?;
        if skip_verify && authority.is_some() {
            return Err(cluster.wrong(
                "insecure-skip-tls-verify",
                "cannot be combined with a certificate authority",
            ));
        }
        let implies_tls =
            skip_verify || authority.is_some() || user.material("client-certificate")?.is_some();
        let scheme = if server.contains("://") {
            ""
        } else {
            ["http://", "https://"][usize::from(implies_tls)]
        };
        let mut endpoint = Self::at(&format!("{scheme}{server}"))
            .ok_or_else(|| cluster.wrong("server", "must be a URL such as https://host:6443"))?;
        if let Some(url) = cluster.text("proxy-url")? {
            endpoint.proxy =
                Some(Proxy::parse(url).ok_or_else(|| cluster.wrong("proxy-url", PROXY_RULE))?);
        } else {
            endpoint.use_proxy_of(environment)?;
        }
        Ok(Self {
            authority,
            skip_verify,
            server_name: cluster.text("tls-server-name")?.map(str::to_owned),
            ..endpoint
        })
    }

    /// A server reached directly and trusted through the system's roots, if `url` is an HTTP or HTTPS URL.
    pub fn at(url: &str) -> Option<Self> {
        let uri: Uri = url.parse().ok()?;
        let scheme = uri
            .scheme_str()
            .filter(|scheme| matches!(*scheme, "http" | "https"))?;
        let tls = scheme == "https";
        let host_and_port = uri.authority()?.as_str().rsplit('@').next()?;
        Some(Self {
            url: format!(
                "{scheme}://{host_and_port}{}",
                uri.path().trim_end_matches('/')
            ),
            address: Address::of(&uri, if tls { 443 } else { 80 })?,
            tls,
            authority: None,
            skip_verify: false,
            server_name: None,
            proxy: None,
        })
    }

    /// Follows `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` as Go programs do.
    pub fn use_proxy_of(&mut self, environment: &Environment) -> Result<(), Failure> {
        let either_case = |name: &str| {
            environment
                .get(name)
                .or_else(|| environment.get(&name.to_lowercase()))
        };
        let name = if self.tls {
            "HTTPS_PROXY"
        } else {
            "HTTP_PROXY"
        };
        let exempt = is_exempt(&self.address, either_case("NO_PROXY").unwrap_or_default());
        if let Some(url) = either_case(name).filter(|_| !exempt) {
            let proxy = if url.contains("://") {
                Proxy::parse(url)
            } else {
                Proxy::parse(&format!("http://{url}"))
            };
            self.proxy =
                Some(proxy.ok_or_else(|| {
                    Failure::new(FailureKind::Proxy, format!("{name} {PROXY_RULE}"))
                })?);
        }
        Ok(())
    }
}

const PROXY_RULE: &str = "must be a URL that starts with http://, https:// or socks5://";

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
    /// A user name and a password.
    pub login: Option<(String, String)>,
}

impl Proxy {
    fn parse(url: &str) -> Option<Self> {
        let uri: Uri = url.trim().parse().ok()?;
        let (scheme, port) = match uri.scheme_str()? {
            "http" => (ProxyScheme::Http, 80),
            "https" => (ProxyScheme::Https, 443),
            "socks5" | "socks5h" => (ProxyScheme::Socks5, 1080),
            _ => return None,
        };
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = uri
            .authority()?
            .as_str()
            .rsplit_once('@')
            .map(|(login, _)| {
                let (user, password) = login.split_once(':').unwrap_or((login, ""));
                (decode(user), decode(password))
            });
        Some(Self {
            scheme,
            address: Address::of(&uri, port)?,
            login,
        })
    }
}

fn is_exempt(address: &Address, no_proxy: &str) -> bool {
    let ip = address.host.parse::<IpAddr>().ok();
    let covers = |rule: &str| {
        if let Some((network, bits)) = rule.split_once('/') {
            return ip.is_some_and(|ip| in_network(ip, network, bits).unwrap_or(false));
        }
        let host = rule
            .strip_suffix(&format!(":{}", address.port))
            .filter(|_| rule.parse::<IpAddr>().is_err());
        let host = host
            .unwrap_or(rule)
            .trim_start_matches('*')
            .trim_matches(['[', ']']);
        match ip {
            Some(ip) => host.parse() == Ok(ip),
            None if host.starts_with('.') => address.host.ends_with(host),
            None => !host.is_empty() && format!(".{}", address.host).ends_with(&format!(".{host}")),
        }
    };
    address.host == "localhost"
        || ip.is_some_and(|ip| ip.is_loopback())
        || no_proxy
            .to_ascii_lowercase()
            .split(',')
            .map(str::trim)
            .any(|rule| rule == "*" || covers(rule))
}

fn in_network(ip: IpAddr, network: &str, bits: &str) -> Option<bool> {
    let differing = match (ip, network.parse().ok()?) {
        (IpAddr::V4(ip), IpAddr::V4(network)) => (ip.to_bits() ^ network.to_bits()).leading_zeros(),
        (IpAddr::V6(ip), IpAddr::V6(network)) => (ip.to_bits() ^ network.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(differing >= bits.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy_for(url: &str, variables: &[(&str, &str)]) -> Option<String> {
        let variables = variables
            .iter()
            .map(|&(name, value)| (name.to_owned(), value.to_owned()))
            .collect();
        let mut endpoint = Endpoint::at(url).unwrap();
        endpoint
            .use_proxy_of(&Environment {
                variables,
                ..Environment::default()
            })
            .unwrap();
        endpoint.proxy.map(|proxy| proxy.address.to_string())
    }

    #[test]
    fn the_scheme_of_the_server_picks_the_variable() {
        let variables = [
            ("HTTPS_PROXY", "https://secure.test"),
            ("https_proxy", "other"),
            ("http_proxy", "plain:3128"),
        ];
        assert_eq!(
            proxy_for("https://api.test", &variables).unwrap(),
            "secure.test:443"
        );
        assert_eq!(
            proxy_for("http://api.test", &variables).unwrap(),
            "plain:3128"
        );
        assert_eq!(proxy_for("https://api.test", &variables[2..]), None);
    }

    #[test]
    fn no_proxy_exempts_names_networks_and_ports() {
        for (server, rules, is_direct) in [
            ("api.corp.test", "", false),
            ("api.corp.test", "*", true),
            ("api.corp.test", "other.test, CORP.test ,", true),
            ("api.corp.test", ".corp.test", true),
            ("api.corp.test", "*.corp.test", true),
            ("corp.test", ".corp.test", false),
            ("megacorp.test", "corp.test", false),
            ("api.test:6443", "api.test:6443", true),
            ("api.test:6443", "api.test:443", false),
            ("192.0.2.7", "192.0.2.7", true),
            ("192.0.2.7", "2.7", false),
            ("192.0.2.7", "192.0.2.0/29", true),
            ("192.0.2.8", "192.0.2.0/29,192.0.2.0/x,::/0", false),
            ("[2001:db8::1]", "2001:db8::/32", true),
            ("[2001:db8::1]", "[2001:db8::1]:443", true),
            ("[2001:db8::1:443]", "2001:db8::1:443", true),
            ("localhost", "", true),
            ("[::1]", "", true),
        ] {
            let proxy = proxy_for(
                &format!("https://{server}"),
                &[("HTTPS_PROXY", "proxy.test"), ("no_proxy", rules)],
            );
            assert_eq!(proxy.is_none(), is_direct, "{server} with {rules:?}");
        }
    }
}
