//! Whether two addresses lead to one cluster. The UID of `kube-system` lasts as long as its cluster does.

use std::time::Duration;

use kube_engine::{Error, FailureKind, Resource};
use kube_types::Object;
use tokio::time::Instant;

use super::client::default_settings;
use super::diff::Side;

/// How long a look may take, and how long an address may refuse, when a replacement hangs on the answer.
const THOROUGH: (Duration, Duration) = (Duration::from_secs(28), Duration::from_secs(15));
/// The same, when only a warning does.
const QUICK: (Duration, Duration) = (Duration::from_secs(5), Duration::ZERO);

pub(super) enum Verdict {
    Same,
    Different,
    /// There is no telling, and a second try would say the same.
    Unknowable(String),
    /// There is no telling just now. A guess could turn a previewed update into a replacement.
    Unsettled(String),
}

pub(super) async fn compare(old: &Side<'_>, new: &Side<'_>, is_decisive: bool) -> Verdict {
    let effort = if is_decisive { THOROUGH } else { QUICK };
    let why = |side: &Side<'_>, error: Error| {
        format!(
            "reading the kube-system namespace of {} failed: {error}",
            side.server()
        )
    };
    match tokio::join!(uid(old, effort), uid(new, effort)) {
        (Ok(before), Ok(after)) if before == after => Verdict::Same,
        (Ok(_), Ok(_)) => Verdict::Different,
        (Err(error), _) if is_lasting(&error) => Verdict::Unknowable(why(old, error)),
        (_, Err(error)) if error.is_forbidden() => Verdict::Unknowable(why(new, error)),
        (Err(error), _) => Verdict::Unsettled(why(old, error)),
        (_, Err(error)) => Verdict::Unsettled(why(new, error)),
    }
}

async fn uid(side: &Side<'_>, (limit, patience): (Duration, Duration)) -> Result<String, Error> {
    let cluster = side.source.cluster(&side.kubeconfig, default_settings())?;
    cluster.log_in().await?;
    let request = cluster.get(
        &Resource::new("v1", "Namespace", "namespaces", false),
        None,
        "kube-system",
    );
    let namespace = request
        .deadline(Instant::now() + limit)
        .patience(patience)
        .send()
        .await?
        .object;
    match namespace.uid() {
        "" => Err(Error::InvalidReply("the answer has no UID".to_owned())),
        uid => Ok(uid.to_owned()),
    }
}

/// Whether the old cluster is plainly gone, or will not let us look.
fn is_lasting(error: &Error) -> bool {
    use FailureKind::{BadConfig, Dns, Refused, Tls};
    matches!(error.code(), Some(401 | 403 | 404))
        || matches!(error.failure_kind(), Some(BadConfig | Dns | Refused | Tls))
}
