use super::*;
use crate::ready::{CustomRules, Expression};

#[test]
fn expressions_hold_or_not() {
    let status = json!({
        "phase": "Running", "count": 3, "on": true, "nothing": null, "list": [],
        "query": "a=b", "a.b": "}",
        "conditions": [
            condition("Ready", "True", ""),
            condition("Failed", "False", ""),
            with(condition("Old", "True", ""), &["observedGeneration"], 1),
        ],
    });
    let subject = object("v1", "Thing", "it", json!({}), status);
    for (source, holds) in [
        ("condition=Ready", true),
        ("condition=ready=TRUE\n", true),
        ("condition=Failed", false),
        ("condition=Failed=False", true),
        ("condition=Absent=False", false),
        ("condition=Old", false),
        ("jsonpath={.status.phase}=Running", true),
        ("jsonpath={ $.status.phase }=running", false),
        ("jsonpath={.status.count}=3", true),
        ("jsonpath={.status.on}=true", true),
        ("jsonpath={.status.nothing}=<nil>", true),
        ("jsonpath={.status.nothing}", true),
        ("jsonpath={.status.absent}", false),
        ("jsonpath={.status.list}", true),
        ("jsonpath={.status.list}=[]", false),
        ("jsonpath={.status.query}=a=b", true),
        ("jsonpath={.status['a.b']}=}", true),
        (
            "jsonpath={.status.conditions[?(@.type=='Failed'||@.type=='Ready')].status}=True",
            true,
        ),
        (
            "jsonpath={.status.conditions[?(@.type!=\"Ready\")].status}=True",
            false,
        ),
        (
            "jsonpath={$[?@.count>=3 && @.count<=3].phase}=Running",
            true,
        ),
        ("jsonpath={$[?match(@.phase, 'Run.*')]}", true),
    ] {
        assert_eq!(
            Expression::parse(source).unwrap().evaluate(&subject).holds,
            holds,
            "{source}"
        );
    }
    let stale = with(subject, &["status", "observedGeneration"], 1);
    assert!(
        !Expression::parse("jsonpath={.status.phase}")
            .unwrap()
            .evaluate(&stale)
            .holds
    );
}

#[test]
fn a_secrets_value_is_never_quoted() {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "data": {"key": "c2VjcmV0"}});
    assert_eq!(
        Expression::parse("jsonpath={.data.key}=x")
            .unwrap()
            .evaluate(&secret)
            .seen,
        "found a value"
    );
}

#[test]
fn a_wrong_expression_says_what_is_wrong() {
    let deep = format!("jsonpath={{$[?{}@.a{}]}}", "(".repeat(100), ")".repeat(100));
    for (source, complaint) in [
        ("Ready", "prefix"),
        ("[]", "at least one condition"),
        ("['condition=Ready']", "not a JSON array"),
        (r#"["condition=Ready", "ready"]"#, "prefix"),
        ("condition=", "name a condition"),
        ("jsonpath=.status", "wrapped in brackets"),
        ("jsonpath={.status", "wrapped in brackets"),
        ("jsonpath='{.status}'=x", "omit shell quotes"),
        ("jsonpath={.status}=", "requires a value"),
        ("jsonpath={.status}x", "format should be"),
        ("jsonpath={.a[]}", "RFC 9535"),
        (&deep, "nested at most"),
        (&"condition=".repeat(500), "at most 2048 bytes"),
    ] {
        let error = Expression::parse_list(source).unwrap_err();
        assert!(error.contains(complaint), "{source}: {error}");
    }
}

#[test]
fn no_text_makes_the_parser_panic() {
    let pieces = [
        "{", "}", "[", "]", "(", ")", "?", "@", "$", ".", "'", "\"", "\\", "=", "==", "é", "a",
        "1", " ", "*", ":",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    let subject = json!({"a": [{"a": 1}], "é": {}});
    let mut accepted = 0;
    for _ in 0..5000 {
        let path: String = (0..random.usize(..6))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        if let Ok(expression) = Expression::parse(&format!("jsonpath={{{path}}}")) {
            expression.evaluate(&subject);
            accepted += 1;
        }
    }
    assert!((1..5000).contains(&accepted));
}

fn under(rules: &CustomRules, kind: &str, spec: Value, status: Value) -> Scene {
    let (group, kind) = kind.split_once('/').unwrap();
    Scene::of(object(&format!("{group}/v1"), kind, "it", spec, status))
        .and(|it| it.rule = rules.find(&it.object))
}

#[test]
fn a_custom_rule_fails_only_on_news() {
    let mut rules = CustomRules::default();
    let rule = json!({"ready": ["condition=Up"], "failed": "jsonpath={.status.phase}=Broken"});
    rules.add(&json!({"a.io/Db": rule})).unwrap();
    let db = |status| under(&rules, "a.io/Db", json!({}), status);
    db(json!({"conditions": [condition("Up", "True", "")]})).is(READY);
    db(json!({})).is("Waiting: waiting for condition=Up: it has no .status.conditions");
    db(json!({"phase": "Broken"}))
        .is("Failed: it matches jsonpath={.status.phase}=Broken: found \"Broken\"");
    let unchanged = |status| db(status).and(|it| it.written = it.object.clone());
    unchanged(json!({"phase": "Broken"})).starts("Waiting");
    unchanged(json!({"phase": "Broken", "observedGeneration": 1})).starts("Waiting");
    unchanged(json!({"phase": "Broken", "observedGeneration": 2})).starts("Failed");
}

#[test]
fn the_presets_read_their_operators_statuses() {
    let mut rules = CustomRules::default();
    for preset in [
        "argo-cd",
        "cert-manager",
        "gateway-api",
        "prometheus-operator",
    ] {
        rules.add_preset(preset).unwrap();
    }
    let reports = |pairs: &[(&str, &str)], generation: u32| {
        let one = |(kind, status): &(&str, &str)| {
            with(
                condition(kind, status, ""),
                &["observedGeneration"],
                generation,
            )
        };
        json!({"conditions": pairs.iter().map(one).collect::<Vec<_>>()})
    };
    let app = |revision: &str, health: &str| {
        let sync =
            json!({"status": "Synced", "comparedTo": {"source": {"targetRevision": revision}}});
        json!({"sync": sync, "health": {"status": health}})
    };
    let accepted = [("Accepted", "True"), ("ResolvedRefs", "True")];
    let route = "gateway.networking.k8s.io/HTTPRoute";
    for (kind, status, expected) in [
        ("argoproj.io/Application", app("v2", "Healthy"), READY),
        ("argoproj.io/Application", app("v1", "Healthy"), "Waiting"),
        (
            "argoproj.io/Application",
            app("v2", "Degraded"),
            "Waiting: waiting for it to be synced and healthy | sync",
        ),
        (
            "cert-manager.io/Certificate",
            reports(&[("Ready", "True")], 2),
            READY,
        ),
        (
            "cert-manager.io/Certificate",
            reports(&[("Ready", "True")], 1),
            "Waiting",
        ),
        (
            "cert-manager.io/CertificateRequest",
            reports(&[("Denied", "True")], 2),
            "Failed",
        ),
        (
            "gateway.networking.k8s.io/Gateway",
            reports(&[("Accepted", "True"), ("Programmed", "False")], 2),
            "Waiting",
        ),
        (route, json!({"parents": [reports(&accepted, 2)]}), READY),
        (route, json!({"parents": []}), "Waiting"),
        (
            route,
            json!({"parents": [reports(&accepted, 1)]}),
            "Waiting",
        ),
        (
            route,
            json!({"parents": [reports(&accepted, 2), reports(&[("ResolvedRefs", "False")], 2)]}),
            "Waiting",
        ),
        (
            "monitoring.coreos.com/Prometheus",
            reports(&[("Reconciled", "True"), ("Available", "True")], 2),
            READY,
        ),
        (
            "monitoring.coreos.com/Prometheus",
            reports(&[("Reconciled", "True"), ("Available", "Degraded")], 2),
            "Waiting",
        ),
    ] {
        under(
            &rules,
            kind,
            json!({"source": {"targetRevision": "v2"}}),
            status,
        )
        .starts(expected);
    }
}
