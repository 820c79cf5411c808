//! Kinds that are decided by a field or two.

use kube_types::Object;

use crate::ready::case::{Case, Kind};
use crate::ready::verdict::{condition, holds, reason_and_message};
use crate::ready::{Problem, Verdict, items, pods, text};

pub(super) fn volume(case: &mut Case) -> Verdict {
    let status = &case.object["status"];
    match text(&status["phase"]) {
        "Available" | "Bound" => Verdict::ready(),
        "Released" => Verdict::ready_but(
            "its claim was deleted, and it serves no other until spec.claimRef is cleared",
        ),
        "Failed" => Verdict::failed("its phase is Failed")
            .with([Problem::obstacle(reason_and_message(status))]),
        _ => Verdict::waiting("not available yet"),
    }
}

pub(super) fn claim(case: &mut Case) -> Verdict {
    let object = case.object;
    match text(&object["status"]["phase"]) {
        "Bound" => return Verdict::ready(),
        "Lost" => return Verdict::failed("its PersistentVolume no longer exists"),
        _ => {}
    }
    let class = text(&object["spec"]["storageClassName"]);
    let classes = if class.is_empty() {
        Vec::new()
    } else {
        case.named(Kind::StorageClass, class).or_none()
    };
    if classes
        .iter()
        .any(|class| class["volumeBindingMode"] == "WaitForFirstConsumer")
    {
        return Verdict::ready();
    }
    Verdict::waiting(format!("not bound: {}", pods::why_unbound(case, object)))
}

pub(super) fn quota(case: &mut Case) -> Verdict {
    let hard = |part: &str| {
        case.object[part]["hard"]
            .as_object()
            .filter(|limits| !limits.is_empty())
    };
    ready_if(
        hard("spec") == hard("status"),
        "its limits are not enforced yet",
    )
}

pub(super) fn token(case: &mut Case) -> Verdict {
    let account = case
        .object
        .annotation("kubernetes.io/service-account.name")
        .unwrap_or_default();
    let issued = !text(&case.object["data"]["token"]).is_empty();
    ready_if(
        issued,
        &format!("no token has been issued for the ServiceAccount \"{account}\""),
    )
}

pub(super) fn service_account(case: &mut Case) -> Verdict {
    let issued = items(&case.object["secrets"])
        .iter()
        .any(|secret| text(&secret["name"]).contains("-token-"));
    ready_if(issued, "it has no token yet")
}

pub(super) fn definition(case: &mut Case) -> Verdict {
    let names = condition(case.object, "NamesAccepted");
    if names["status"] != "False" {
        return ready_if(holds(case.object, "Established"), "not established yet");
    }
    let refused = "its names were not accepted";
    // This condition does not say which generation it is about, so only a change to it proves that it is current.
    let verdict = if case.has_news() {
        Verdict::failed(refused)
    } else {
        Verdict::waiting(refused)
    };
    verdict.with([Problem::obstacle(reason_and_message(names))])
}

fn ready_if(ready: bool, otherwise: &str) -> Verdict {
    if ready {
        Verdict::ready()
    } else {
        Verdict::waiting(otherwise)
    }
}
