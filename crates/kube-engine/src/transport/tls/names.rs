//! Whether a certificate is for a host, by Go's rules. They set no limit on a label's length.

use std::net::IpAddr;

use super::certificate::Name;

pub(super) fn is_for(name: &Name<'_>, host: &str) -> bool {
    match (name, host.parse::<IpAddr>()) {
        // A listed IPv6 address never stands for an IPv4 one, whose constraints it would escape.
        (Name::Ip(listed), Ok(address)) => *listed == address || *listed == address.to_canonical(),
        (Name::Dns(pattern), Err(_)) => matches_pattern(pattern, host),
        _ => false,
    }
}

fn matches_pattern(pattern: &str, host: &str) -> bool {
    let host = host.strip_suffix('.').unwrap_or(host);
    if let Some(domain) = pattern.strip_prefix("*.")
        && let Some((_, its_domain)) = host.split_once('.')
        && host.split('.').all(is_label)
    {
        return domain.eq_ignore_ascii_case(its_domain);
    }
    !host.is_empty() && pattern.eq_ignore_ascii_case(host)
}

fn is_label(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    !text.is_empty() && !text.starts_with('-') && text.bytes().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_stands_for_one_whole_first_label() {
        let long = format!("{}.corp.test", "a".repeat(80));
        for (pattern, host, expected) in [
            ("api.corp.test", "API.corp.test.", true),
            ("api.corp.test", "api.corp.test.evil.test", false),
            ("api.corp.test", "corp.test", false),
            ("*.corp.test", "api.corp.test", true),
            ("*.corp.test", long.as_str(), true),
            ("*.corp.test", "corp.test", false),
            ("*.corp.test", ".corp.test", false),
            ("*.corp.test", "a.b.corp.test", false),
            ("a*.corp.test", "api.corp.test", false),
            ("api.*.test", "api.corp.test", false),
            ("*", "api", false),
            ("*.", "api.", false),
            ("", ".", false),
            ("127.0.0.1", "127.0.0.1", false),
            ("*.0.0.1", "127.0.0.1", false),
        ] {
            assert_eq!(
                is_for(&Name::Dns(pattern), host),
                expected,
                "{pattern} {host}"
            );
        }
    }

    #[test]
    fn an_address_matches_only_itself() {
        let listed = Name::Ip([127, 0, 0, 1].into());
        assert!(is_for(&listed, "127.0.0.1") && is_for(&listed, "::ffff:127.0.0.1"));
        assert!(!is_for(&listed, "127.0.0.2") && !is_for(&listed, "localhost"));
        let mapped = Name::Ip("::ffff:127.0.0.1".parse().unwrap());
        assert!(!is_for(&mapped, "127.0.0.1"));
    }
}
