//! Kinds that are decided by a field or two.

use kube_types::Object;

use crate::json::{items, text};
use crate::ready::claims;
use crate::ready::conditions::{condition, has_true_condition, reason_and_message};
use crate::ready::context::Context;
use crate::ready::kinds::Kind;
use crate::ready::verdict::{Problem, Verdict};

pub(super) fn persistent_volume(cx: &mut Context) -> Verdict {
    let status = &cx.object["status"];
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

pub(super) fn persistent_volume_claim(cx: &mut Context) -> Verdict {
    let object = cx.object;
    match text(&object["status"]["phase"]) {
        "Bound" => return Verdict::ready(),
        "Lost" => return Verdict::failed("its PersistentVolume no longer exists"),
        _ => {}
    }
    let class = text(&object["spec"]["storageClassName"]);
    if !class.is_empty() {
        let classes = cx.find_named(Kind::StorageClass, class).or_empty();
        // Such a claim is bound only once a pod uses it, and the pod may be waiting for us.
        if classes
            .iter()
            .any(|class| class["volumeBindingMode"] == "WaitForFirstConsumer")
        {
            return Verdict::ready();
        }
    }
    Verdict::waiting(format!("not bound: {}", claims::why_unbound(cx, object)))
}

pub(super) fn resource_quota(cx: &mut Context) -> Verdict {
    let hard = |part: &str| {
        cx.object[part]["hard"]
            .as_object()
            .filter(|limits| !limits.is_empty())
    };
    Verdict::ready_if(
        hard("spec") == hard("status"),
        "its limits are not enforced yet",
    )
}

pub(super) fn service_account_token(cx: &mut Context) -> Verdict {
    let account = cx
        .object
        .annotation("kubernetes.io/service-account.name")
        .unwrap_or_default();
    let issued = !text(&cx.object["data"]["token"]).is_empty();
    Verdict::ready_if(
        issued,
        format!("no token has been issued for the ServiceAccount \"{account}\""),
    )
}

pub(super) fn legacy_service_account(cx: &mut Context) -> Verdict {
    let issued = items(&cx.object["secrets"])
        .iter()
        .any(|secret| text(&secret["name"]).contains("-token-"));
    Verdict::ready_if(issued, "it has no token yet")
}

pub(super) fn crd(cx: &mut Context) -> Verdict {
    let names = condition(cx.object, "NamesAccepted");
    if names["status"] != "False" {
        return Verdict::ready_if(
            has_true_condition(cx.object, "Established"),
            "not established yet",
        );
    }
    let refused = "its names were not accepted";
    // This condition does not say which generation it is about, so only a change to it proves that
    // it is current.
    let verdict = if cx.has_status_changed() {
        Verdict::failed(refused)
    } else {
        Verdict::waiting(refused)
    };
    verdict.with([Problem::obstacle(reason_and_message(names))])
}
