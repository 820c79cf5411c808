//! Plugin versions, and which of them a provider can stand in for.

pub use semver::Version;

use crate::{Error, Result};

/// Whether a provider can stand in for a version that an SDK or a stack asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fit {
    /// It can.
    Good,
    /// It can, and the user should know this.
    Warn(String),
    /// It cannot, for this reason. Only `install --force` goes ahead.
    Refuse(String),
}

impl Fit {
    /// The usual rule: a provider serves its own major version, with a warning about releases newer
    /// than itself.
    pub fn by_major(own: &str, wanted: &Version) -> Fit {
        match Version::parse(own.trim_start_matches('v')) {
            Ok(own) if own.major != wanted.major => {
                Fit::Refuse(format!("this provider is {own}, another major version"))
            }
            Ok(own) if own < *wanted => Fit::Warn(format!(
                "this provider is {own}, and may lack what {wanted} added"
            )),
            _ => Fit::Good,
        }
    }
}

pub(crate) fn parse_version(text: &str) -> Result<Version> {
    let version = Version::parse(text.strip_prefix('v').unwrap_or(text));
    version.map_err(|_| {
        Error::new(format!(
            "`{text}` is not a version; write all three parts, as in 1.2.3"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_provider_serves_its_own_major_version() {
        let fit = |wanted| Fit::by_major("1.2.1", &parse_version(wanted).unwrap());
        assert_eq!([fit("1.0.0"), fit("1.2.1")], [Fit::Good, Fit::Good]);
        assert!(matches!(
            [fit("1.3.0"), fit("0.9.0"), fit("2.0.0")],
            [Fit::Warn(_), Fit::Refuse(_), Fit::Refuse(_)]
        ));
    }
}
