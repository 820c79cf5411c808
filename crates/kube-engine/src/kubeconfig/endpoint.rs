//! Where a server is, how it proves who it is, and the proxy on the way.

use http::Uri;
use plugin_support::url::Url;

use super::address::Address;
use super::entry::{Entry, Material};
use super::environment::Environment;
use super::proxy::{PROXY_RULE, Proxy, ProxyScheme};
use crate::error::Failure;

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
        let server = cluster.required("server")?.trim();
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
        let url = if server.contains("://") {
            server.to_owned()
        } else if implies_tls {
            format!("https://{server}")
        } else {
            format!("http://{server}")
        };
        let Some(mut endpoint) = Self::at(&url) else {
            return Err(cluster.wrong("server", "must be a URL such as https://host:6443"));
        };
        if let Some(url) = cluster.text("proxy-url")? {
            let proxy = Proxy::parse(url).ok_or_else(|| cluster.wrong("proxy-url", PROXY_RULE))?;
            endpoint.proxy = Some(proxy);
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

    /// A server reached directly and trusted through the system's roots, if `text` is an HTTP or
    /// HTTPS URL. A login in the URL is dropped.
    pub fn at(text: &str) -> Option<Self> {
        let uri: Uri = text.parse().ok()?;
        let scheme = uri.scheme_str()?;
        let default_port = match scheme {
            "http" => 80,
            "https" => 443,
            _ => return None,
        };
        let url = Url::parse(text)?;
        let path_prefix = uri.path().trim_end_matches('/');
        Some(Self {
            url: format!("{scheme}://{}{path_prefix}", url.host),
            address: Address::of(&url, default_port)?,
            tls: scheme == "https",
            authority: None,
            skip_verify: false,
            server_name: None,
            proxy: None,
        })
    }

    /// Follows `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.
    pub fn use_proxy_of(&mut self, environment: &Environment) -> Result<(), Failure> {
        self.proxy = Proxy::from_environment(environment, &self.address, self.tls)?;
        Ok(())
    }

    /// The proxy, if it is sent each request in place of opening a tunnel. That is how an HTTP or
    /// HTTPS proxy serves a server without TLS.
    pub fn relaying_proxy(&self) -> Option<&Proxy> {
        match &self.proxy {
            Some(proxy) if !self.tls && proxy.scheme != ProxyScheme::Socks5 => Some(proxy),
            _ => None,
        }
    }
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
    fn a_login_in_the_server_s_url_is_dropped() {
        let endpoint = Endpoint::at("HTTPS://ann:hunter2@[::1]:6443/k8s/?token=t").unwrap();
        assert_eq!(endpoint.url, "https://[::1]:6443/k8s");
        assert_eq!(endpoint.address.to_string(), "[::1]:6443");
        assert!(Endpoint::at("https://ann:hunter2@api.test:port").is_none());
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
