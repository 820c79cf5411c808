//! A chart's secrets, where no search for them would find them.

use testbed::{Op, secret};

use super::*;

/// The template makes this of [`CANARY`].
const DISGUISED: &str = "CANARY-5ECRET-B1RD";

fn disguise(site: &Site, expression: &str) {
    let data = format!(
        "data:\n  mixed: \"{{{{ .Values.greeting }}}} {{{{ {expression} }}}}\"\n  plain: open\n"
    );
    site.write(
        "shop/templates/disguise.yaml",
        config_map("a-disguise") + &data,
    );
}

fn shop(values: Value) -> Value {
    let mut inputs =
        json!({"chart": "./shop", "name": "shop", "skipAwait": true, "values": values});
    inputs["values"]["replicas"] = 0.into();
    inputs
}

fn state(release: &Resource) -> String {
    in_the_clear(&json!([release.inputs, release.outputs]))
}

#[test]
fn whatever_a_chart_makes_of_a_secret_is_secret() {
    let site = Site::new();
    let render = |password: Value| {
        let chart = json!({"chart": "./shop", "values": {"password": password}});
        site.construct(CHART, chart).unwrap().inputs("ConfigMap")["data"].take()
    };
    for function in ["urlquery", "upper", "sha256sum", "len", "trunc 2", "b32enc"] {
        disguise(&site, &format!(".Values.password | {function}"));
        let plain = render("p@ss w/rd".into());
        let expected = json!({"mixed": secret(plain["mixed"].clone()), "plain": "open"});
        assert_eq!(render(secret("p@ss w/rd")), expected, "{function}");
    }

    // A chart that takes no stand-in is secret throughout.
    let schema = json!({"properties": {"password": {"enum": [CANARY]}}});
    site.write("shop/values.schema.json", schema.to_string());
    assert_eq!(in_the_clear(&render(secret(CANARY))), "[secret]");
}

#[test]
fn only_a_secret_costs_another_render() {
    let folder = tempfile::tempdir().unwrap();
    let site = Site::with(recorded(folder.path(), &tools::helm()), json!({}));
    for (password, total) in [(json!(CANARY), 1), (secret(CANARY), 3)] {
        let chart = json!({"chart": "./shop", "values": {"password": password}});
        site.construct(CHART, chart).unwrap();
        let calls = fs::read_to_string(folder.path().join("arguments")).unwrap();
        let renders = calls.lines().filter(|line| line.starts_with("template"));
        assert_eq!(renders.count(), total, "{calls}");
    }
}

#[test]
fn a_preview_prints_nothing_that_could_come_from_a_secret_or_a_lookup() {
    let looked_up =
        r#"(lookup `v1` `Secret` .Release.Namespace `theirs`).data.key | b64dec | upper"#;
    for (expression, password) in [
        (".Values.password | upper", secret(CANARY)),
        (looked_up, json!("none")),
    ] {
        let site = Site::new();
        site.namespace.create(json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "theirs"},
            "stringData": {"key": CANARY},
        }));
        disguise(&site, expression);
        let mut release = site.release();
        release.up(&shop(json!({"password": password}))).unwrap();
        let edited = shop(json!({"password": password, "greeting": "bye"}));
        release.preview(&edited).unwrap();
        disguise(&site, "1");
        release.preview(&edited).unwrap();
        let said = site.said();
        assert_says(
            &said,
            &["data.mixed: [secret] => [secret]", r#""hello" => "bye""#],
        );
        assert!(!said.contains(DISGUISED), "{said}");
    }
}

#[test]
fn a_value_that_becomes_secret_is_encrypted_with_no_upgrade() {
    let site = Site::new();
    let mut release = site.release();
    release.up(&shop(json!({"password": CANARY}))).unwrap();
    let marked = shop(json!({"password": secret(CANARY)}));
    assert_eq!(release.up(&marked).unwrap().op, Op::Update);
    assert!(!state(&release).contains(CANARY));
    assert_eq!(release.up(&marked).unwrap().op, Op::Same);
    release.refresh().unwrap();
    assert!(!state(&release).contains(CANARY));
    assert_eq!(release.outputs["status"]["revision"], 1);
}

#[test]
fn values_that_only_helm_knows_are_secret() {
    let site = Site::new();
    let mut release = site.release();
    let declared = shop(json!({"greeting": "mine"}));
    release.up(&declared).unwrap();
    let set = format!("password={CANARY},greeting={CANARY}");
    site.helm(&["upgrade", "shop", "./shop", "--reuse-values", "--set", &set]);
    release
        .preview(&shop(json!({"greeting": "other"})))
        .unwrap();
    release.refresh().unwrap();
    assert!(!state(&release).contains(CANARY), "{}", state(&release));

    let mut imported = site.release();
    imported.import(&release.id).unwrap();
    assert!(!state(&imported).contains(CANARY), "{}", state(&imported));

    release.preview(&declared).unwrap();
    release.up(&declared).unwrap();
    assert_eq!(release.outputs["values"], declared["values"]);
    assert!(!site.said().contains(CANARY), "{}", site.said());
}
