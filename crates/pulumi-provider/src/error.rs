//! How a call fails.

use std::fmt;

use crate::{CheckFailure, Map};

/// The result of a provider's method.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed call. `?` makes one from any standard error, causes included.
///
/// ```
/// use pulumi_provider::{Error, Result};
///
/// fn port(text: &str) -> Result<u16> {
///     text.parse().map_err(|error| Error::from(error).context("reading the port"))
/// }
/// assert_eq!(port("x").unwrap_err().to_string(), "reading the port: invalid digit found in string");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    message: String,
    kind: ErrorKind,
}

/// What an [`Error`] tells the engine.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operation failed.
    Failed,
    /// The request was wrong, in these properties if any are listed, and nothing changed.
    InvalidArgument(Vec<CheckFailure>),
    /// The provider does not offer this.
    Unimplemented,
    /// The resource exists but is not as it should be.
    Partial(Box<Partial>),
}

/// A resource that exists although its operation failed. The engine stores it, and updates it on the next run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Partial {
    /// Its id, which must not be empty.
    pub id: String,
    /// The outputs to store.
    pub outputs: Map,
    /// The inputs to store. The engine uses them only after a read.
    pub inputs: Map,
    /// What went wrong. This is what the user sees.
    pub reasons: Vec<String>,
}

impl Error {
    /// A plain failure.
    pub fn new(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            kind: ErrorKind::Failed,
        }
    }

    /// A wrong request.
    pub fn invalid_argument(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            kind: ErrorKind::InvalidArgument(Vec::new()),
        }
    }

    /// Wrong inputs, each with its path.
    pub fn invalid_properties(failures: Vec<CheckFailure>) -> Self {
        let line = |failure: &CheckFailure| match failure.property.as_str() {
            "" => failure.reason.clone(),
            property => format!("{property}: {}", failure.reason),
        };
        let message = failures.iter().map(line).collect::<Vec<_>>().join("\n");
        Self {
            message,
            kind: ErrorKind::InvalidArgument(failures),
        }
    }

    /// Something that the provider does not offer.
    pub fn unimplemented(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            kind: ErrorKind::Unimplemented,
        }
    }

    /// A failure that leaves a resource behind.
    pub fn partial(partial: Partial) -> Self {
        Self {
            message: partial.reasons.join("; "),
            kind: ErrorKind::Partial(Box::new(partial)),
        }
    }

    /// Puts what was being done in front of the message.
    #[must_use]
    pub fn context(mut self, doing: impl fmt::Display) -> Self {
        self.message = format!("{doing}: {}", self.message);
        if let ErrorKind::Partial(partial) = &mut self.kind {
            partial
                .reasons
                .iter_mut()
                .for_each(|reason| *reason = format!("{doing}: {reason}"));
        }
        self
    }

    /// The message.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What this error tells the engine.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }

    /// The resource that was left behind, if any.
    pub fn as_partial(&self) -> Option<&Partial> {
        if let ErrorKind::Partial(partial) = &self.kind {
            Some(partial)
        } else {
            None
        }
    }

    /// Rewrites every text that the user would see.
    pub(crate) fn map_text(mut self, rewrite: impl Fn(&str) -> String) -> Self {
        self.message = rewrite(&self.message);
        match &mut self.kind {
            ErrorKind::InvalidArgument(failures) => failures
                .iter_mut()
                .for_each(|it| it.reason = rewrite(&it.reason)),
            ErrorKind::Partial(partial) => partial
                .reasons
                .iter_mut()
                .for_each(|reason| *reason = rewrite(reason)),
            ErrorKind::Failed | ErrorKind::Unimplemented => {}
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self {
            message,
            kind: ErrorKind::Failed,
        }
    }
}
