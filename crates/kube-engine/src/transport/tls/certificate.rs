//! Reading the parts of an X.509 certificate, of any version, that rustls keeps to itself.

use std::net::IpAddr;
use std::time::Duration;

use der::asn1::{AnyRef, GeneralizedTime, UtcTime};
use der::{Decode, Reader, SliceReader};

/// The first bytes of DER elements.
const BOOLEAN: u8 = 0x01;
const VERSION: u8 = 0xa0;
const EXTENSIONS: u8 = 0xa3;
const DNS_NAME: u8 = 0x82;
const IP_ADDRESS: u8 = 0x87;

/// The identifiers 2.5.29.15, 2.5.29.17, 2.5.29.19 and 2.5.29.37.
const KEY_USAGE: &[u8] = &[0x55, 0x1d, 15];
const ALTERNATIVE_NAMES: &[u8] = &[0x55, 0x1d, 17];
const BASIC_CONSTRAINTS: &[u8] = &[0x55, 0x1d, 19];
const PURPOSES: &[u8] = &[0x55, 0x1d, 37];
/// The purposes `serverAuth` and `anyExtendedKeyUsage`.
const FOR_SERVERS: [&[u8]; 2] = [&[0x2b, 6, 1, 5, 5, 7, 3, 1], &[0x55, 0x1d, 37, 0]];

/// The bit `keyCertSign` in the first byte of a key usage.
const SIGNS_CERTIFICATES: u8 = 0x04;

#[derive(Clone, Copy)]
struct Element<'a> {
    tag: u8,
    /// With its tag and length.
    whole: &'a [u8],
    content: &'a [u8],
}

/// The elements that follow one another in `bytes`.
fn elements(bytes: &[u8]) -> Option<Vec<Element<'_>>> {
    let mut reader = SliceReader::new(bytes).ok()?;
    let mut found = Vec::new();
    while !reader.is_finished() {
        let whole = reader.tlv_bytes().ok()?;
        found.push(Element {
            tag: *whole.first()?,
            whole,
            content: AnyRef::from_der(whole).ok()?.value(),
        });
    }
    Some(found)
}

/// The elements of the one sequence in `bytes`.
fn sequence(bytes: &[u8]) -> Option<Vec<Element<'_>>> {
    elements(AnyRef::from_der(bytes).ok()?.value())
}

/// A name that a certificate is for.
pub(super) enum Name<'a> {
    Dns(&'a str),
    Ip(IpAddr),
}

pub(super) struct Certificate<'a> {
    der: &'a [u8],
    /// What the issuer has signed.
    pub signed: &'a [u8],
    pub key_algorithm: &'a [u8],
    pub key: &'a [u8],
    is_version_1: bool,
    validity: &'a [u8],
    /// Each one's identifier and value.
    extensions: Vec<(&'a [u8], &'a [u8])>,
}

impl<'a> Certificate<'a> {
    pub fn parse(der: &'a [u8]) -> Option<Self> {
        let signed = *sequence(der)?.first()?;
        let mut fields = elements(signed.content)?;
        let is_version_1 = fields.first()?.tag != VERSION;
        if !is_version_1 {
            fields.remove(0);
        }
        let [
            _serial,
            _algorithm,
            _issuer,
            validity,
            _subject,
            key_info,
            ref rest @ ..,
        ] = fields[..]
        else {
            return None;
        };
        let [key_algorithm, key] = elements(key_info.content)?[..] else {
            return None;
        };
        let mut extensions = Vec::new();
        if !is_version_1 && let Some(list) = rest.iter().find(|field| field.tag == EXTENSIONS) {
            for extension in sequence(list.content)? {
                let parts = elements(extension.content)?;
                extensions.push((parts.first()?.content, parts.last()?.content));
            }
        }
        Some(Self {
            der,
            signed: signed.whole,
            key_algorithm: key_algorithm.content,
            // A bit string starts with the count of its unused bits.
            key: key.content.strip_prefix(&[0])?,
            is_version_1,
            validity: validity.content,
            extensions,
        })
    }

    fn extension(&self, identifier: &[u8]) -> Option<&'a [u8]> {
        let (_, value) = self.extensions.iter().find(|(id, _)| *id == identifier)?;
        Some(*value)
    }

    /// Its alternative names. As in Go, the common name does not count.
    pub fn names(&self) -> Vec<Name<'a>> {
        let listed = self.extension(ALTERNATIVE_NAMES).and_then(sequence);
        let read = |name: Element<'a>| match name.tag {
            DNS_NAME => str::from_utf8(name.content).ok().map(Name::Dns),
            IP_ADDRESS => ip_address(name.content).map(Name::Ip),
            _ => None,
        };
        listed.into_iter().flatten().filter_map(read).collect()
    }

    /// The byte that says `CA:TRUE`, if there is one.
    fn authority_flag(&self) -> Option<&'a [u8]> {
        let first = *sequence(self.extension(BASIC_CONSTRAINTS)?)?.first()?;
        (first.tag == BOOLEAN && first.content == [0xff]).then_some(first.content)
    }

    /// A copy that says `CA:FALSE`, and is otherwise the same.
    pub fn as_end_entity(&self) -> Vec<u8> {
        let mut copy = self.der.to_vec();
        if let Some(flag) = self.authority_flag() {
            copy[flag.as_ptr().addr() - self.der.as_ptr().addr()] = 0;
        }
        copy
    }

    fn is_for_servers(&self) -> bool {
        let Some(purposes) = self.extension(PURPOSES) else {
            return true;
        };
        let purposes = sequence(purposes).unwrap_or_default();
        purposes.iter().any(|it| FOR_SERVERS.contains(&it.content))
    }

    /// Whether it may vouch for a server's certificate at this time, counted from 1970.
    pub fn is_authority_at(&self, now: Duration) -> bool {
        let usage = self.extension(KEY_USAGE).and_then(elements);
        let may_sign = match usage.as_deref() {
            Some([bits]) => bits
                .content
                .get(1)
                .is_none_or(|it| it & SIGNS_CERTIFICATES != 0),
            _ => true,
        };
        let is_current = match elements(self.validity).as_deref() {
            // A date that cannot be read lies before 1970.
            Some([from, until]) => {
                time(from).is_none_or(|from| from <= now)
                    && time(until).is_some_and(|until| now <= until)
            }
            _ => false,
        };
        let is_authority = self.is_version_1 || self.authority_flag().is_some();
        is_authority && may_sign && self.is_for_servers() && is_current
    }
}

fn ip_address(bytes: &[u8]) -> Option<IpAddr> {
    match <[u8; 4]>::try_from(bytes) {
        Ok(version_4) => Some(version_4.into()),
        Err(_) => Some(<[u8; 16]>::try_from(bytes).ok()?.into()),
    }
}

fn time(element: &Element<'_>) -> Option<Duration> {
    match UtcTime::from_der(element.whole) {
        Ok(time) => Some(time.to_unix_duration()),
        Err(_) => Some(
            GeneralizedTime::from_der(element.whole)
                .ok()?
                .to_unix_duration(),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_damaged_certificate_causes_a_panic() {
        let mut params = rcgen::CertificateParams::new(["a.test".into(), "::1".into()]).unwrap();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Constrained(1));
        let key = rcgen::KeyPair::generate().unwrap();
        let der = params.self_signed(&key).unwrap().der().to_vec();
        let now = Duration::from_secs(1_800_000_000);

        let whole = Certificate::parse(&der).unwrap();
        assert!(whole.is_authority_at(now));
        assert_eq!(whole.names().len(), 2);
        let copy = whole.as_end_entity();
        assert!(!Certificate::parse(&copy).unwrap().is_authority_at(now));

        for position in 0..der.len() {
            assert!(Certificate::parse(&der[..position]).is_none());
            for byte in [0, 0x30, 0x80, 0xff] {
                let mut damaged = der.clone();
                damaged[position] = byte;
                if let Some(certificate) = Certificate::parse(&damaged) {
                    certificate.names();
                    certificate.is_authority_at(now);
                    assert_eq!(certificate.as_end_entity().len(), der.len());
                }
            }
        }
    }
}
