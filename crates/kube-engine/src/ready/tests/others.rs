use super::*;
use crate::Resource;
use crate::ready::Severity;
use crate::ready::deletion::held;

fn core(kind: &str, spec: Value, status: Value) -> Scene {
    Scene::of(object("v1", kind, "it", spec, status))
}

#[test]
fn volumes_and_claims_go_by_their_phase_and_class() {
    for (phase, expected) in [
        ("Available", READY),
        ("Bound", READY),
        ("Pending", "Waiting"),
        ("Failed", "Failed"),
    ] {
        core("PersistentVolume", json!({}), json!({"phase": phase})).starts(expected);
    }
    let claim = |phase: &str| {
        core(
            "PersistentVolumeClaim",
            json!({"storageClassName": "ssd"}),
            json!({"phase": phase}),
        )
    };
    let class = |mode: &str| {
        [json!({"kind": "StorageClass", "metadata": {"name": "ssd"}, "volumeBindingMode": mode})]
    };
    claim("Bound")
        .among(class("WaitForFirstConsumer"))
        .is(READY);
    claim("Pending")
        .among(class("WaitForFirstConsumer"))
        .is(READY);
    claim("Pending")
        .among(class("Immediate"))
        .is("Waiting: not bound: its StorageClass \"ssd\" has not provided a volume");
    claim("Pending").is("Waiting: not bound: its StorageClass \"ssd\" does not exist");
    claim("Lost").starts("Failed");
}

#[test]
fn quotas_tokens_and_old_service_accounts_wait_for_their_controller() {
    let hard = json!({"hard": {"pods": "1"}});
    core("ResourceQuota", hard.clone(), hard.clone()).is(READY);
    core("ResourceQuota", json!({}), json!({})).is(READY);
    core("ResourceQuota", hard, json!({})).starts("Waiting");

    let token = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "kubernetes.io/service-account-token",
    });
    Scene::of(token.clone()).starts("Waiting");
    Scene::of(with(token.clone(), &["data", "token"], "eA==")).is(READY);
    assert!(Rule::built_in(&with(token, &["type"], "Opaque")).is_none());

    for (secret, expected) in [("it-token-x", READY), ("declared", "Waiting")] {
        Scene::of(json!({"secrets": [{"name": secret}]}))
            .and(|it| it.rule = Some(Rule::legacy_service_account()))
            .starts(expected);
    }
}

fn definition(status: Value) -> Value {
    let spec = json!({"versions": [{"name": "v1", "subresources": {"status": {}}}]});
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "widgets.example.com",
        spec,
        status,
    )
}

#[test]
fn a_definition_must_be_established() {
    let scene = |conditions: Value| Scene::of(definition(json!({"conditions": conditions})));
    scene(json!([])).is("Waiting: not established yet");
    scene(json!([condition("Established", "True", "")])).is(READY);
    let refused = || scene(json!([condition("NamesAccepted", "False", "KindConflict")]));
    refused().is("Failed: its names were not accepted | KindConflict");
    refused()
        .and(|it| it.written = it.object.clone())
        .starts("Waiting");
}

#[test]
fn generic_readiness_follows_the_usual_conditions() {
    let widget = |status| {
        let rule = Rule::generic(&Resource::new("example.com/v1", "Widget", "widgets", true));
        Scene::of(object("example.com/v1", "Widget", "it", json!({}), status))
            .and(|it| it.rule = Some(rule))
    };
    let reporting = |kind, status| {
        widget(json!({"observedGeneration": 2, "conditions": [condition(kind, status, "Why")]}))
    };
    reporting("Ready", "True").is(READY);
    reporting("Other", "False").is(READY);
    reporting("Ready", "Unknown").is("Waiting: Ready=Unknown (Why)");
    reporting("Reconciling", "True").is("Waiting: Reconciling=True (Why)");
    reporting("Stalled", "True").is("Failed: Stalled=True (Why)");
    reporting("Stalled", "True")
        .and(|it| it.object["metadata"]["generation"] = 3.into())
        .starts("Waiting");

    widget(json!({})).is(READY);
    let silent = || widget(json!({})).among([definition(json!({}))]);
    silent().is("Waiting: waiting for its controller to write a status");
    silent()
        .and(|it| it.elapsed = 30)
        .starts("Ready: ready | no controller has written its status");
}

#[test]
fn a_deletion_names_what_holds_it() {
    let claim = json!({"metadata": {"finalizers": ["kubernetes.io/pvc-protection"]}});
    assert_eq!(
        in_words(&held(&claim)),
        "Waiting: held by the finalizer kubernetes.io/pvc-protection \
         | kubernetes.io/pvc-protection stays while a pod uses the claim"
    );
    let conditions = [
        condition("NamespaceContentRemaining", "True", "Some"),
        condition("NamespaceOther", "False", "No"),
    ];
    let namespace = object(
        "v1",
        "Namespace",
        "it",
        json!({}),
        json!({"conditions": conditions}),
    );
    assert_eq!(
        in_words(&held(&namespace)),
        "Waiting: its contents are being deleted | Some"
    );
}

#[test]
fn a_job_s_failed_attempt_uses_up_no_grace_while_the_next_one_runs() {
    let job = object(
        "batch/v1",
        "Job",
        "task",
        json!({"selector": {"matchLabels": {"app": "web"}}}),
        json!({}),
    );
    let attempt = |pod, phase: &str| owned(with(pod, &["status", "phase"], phase), "task");
    let failed = attempt(
        pod("a", json!({"state": {"terminated": {"exitCode": 1}}})),
        "Failed",
    );
    for (next, severity) in [
        (None, Severity::Failing),
        (Some(attempt(ready_pod("b"), "Running")), Severity::Obstacle),
    ] {
        let verdict = Scene::of(job.clone())
            .among([failed.clone()])
            .among(next)
            .verdict();
        assert_eq!(
            (
                verdict.problems[0].severity,
                verdict.problems[0].crash.is_some()
            ),
            (severity, true)
        );
    }
}
