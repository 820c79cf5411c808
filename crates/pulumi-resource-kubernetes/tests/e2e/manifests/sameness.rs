//! A chart comes out the same under each Helm, and on a vendor's cluster.

use super::releases::shop;
use super::*;

/// Writes the chart `probe`, whose one ConfigMap holds what an expression gives.
fn probe(site: &Site, expression: &str) {
    site.write(
        "probe/Chart.yaml",
        "{apiVersion: v2, name: probe, version: 1.0.0}",
    );
    let data = format!("data:\n  found: {{{{ {expression} | quote }}}}\n");
    site.write("probe/templates/probe.yaml", config_map("probe") + &data);
}

fn found_by_chart(site: &Site) -> String {
    let family = site.construct(CHART, json!({"chart": "./probe"})).unwrap();
    let found = &family.inputs("ConfigMap")["data"]["found"];
    found.as_str().unwrap().to_owned()
}

fn found_by_older_chart(site: &Site, mut options: Value) -> Value {
    options["path"] = "probe".into();
    options["release_name"] = "app".into();
    let arguments = json!({"jsonOpts": options.to_string()});
    let mut answer = site
        .plugin
        .invoke("kubernetes:helm:template", &arguments)
        .unwrap();
    answer["result"][0]["data"]["found"].take()
}

#[test]
fn a_template_sees_the_version_of_helm_that_the_official_provider_reports() {
    for site in Site::under_each_helm() {
        let fields = "$.Capabilities.HelmVersion.Version .Capabilities.HelmVersion.GitCommit";
        probe(&site, &format!("print {fields}"));
        assert_eq!(found_by_chart(&site), "v3.20");
        assert_eq!(found_by_older_chart(&site, json!({})), "v3.20");
    }
}

#[test]
fn helm_4_stops_at_a_template_that_writes_out_the_chart_s_metadata() {
    let site = Site::with(tools::helm4(), json!({}));
    for expression in ["(toJson $.Chart)", ".Chart.Maintainers | toYaml"] {
        probe(&site, expression);
        let chart = site.construct(CHART, json!({"chart": "./probe"}));
        let release = site.release().up(&json!({"chart": "./probe"}));
        for error in [refusal(chart), refusal(release)] {
            assert_says(error, &["templates/probe.yaml", "Use Helm 3.20.2"]);
        }
    }
    probe(&site, "toYaml .Chart.Name");
    assert_eq!(found_by_chart(&site), "probe");
}

#[test]
fn a_template_sees_a_vendors_version_whole() {
    let proxy = FaultProxy::start(ControlPlane::shared());
    proxy.report_vendor_version();
    for site in Site::under_each_helm() {
        site.go_through(&proxy);
        site.namespace
            .create(kube_yaml::document(&config_map("there")).unwrap());
        probe(
            &site,
            r#"list .Capabilities.KubeVersion.Version .Capabilities.KubeVersion.Minor (len (lookup "v1" "ConfigMap" .Release.Namespace "there") | empty) | join " ""#,
        );
        assert_eq!(found_by_chart(&site), "v1.34.3-gke.1245000 34+ false");
        assert_eq!(
            found_by_older_chart(&site, json!({})),
            "v1.34.3-gke.1245000 34+ true"
        );
        assert_eq!(
            found_by_older_chart(&site, json!({"kube_version": "1.30.2+k3s1"})),
            "v1.30.2+k3s1 30 true"
        );

        site.release().up(&shop(json!({}))).unwrap();
        let deployed = site.namespace.get("v1", "ConfigMap", "shop").unwrap();
        assert_eq!(deployed["data"]["server"], "v1.34.3-gke.1245000");
    }
}

#[test]
fn the_api_versions_are_the_same_whatever_the_chart_holds() {
    // Other tests add and remove CRDs meanwhile.
    let built_in = |found: String| -> Vec<String> {
        let names = found.split(' ').filter(|name| {
            name.contains("k8s.io/") || name.contains("unserved") || !name.contains('.')
        });
        names.map(String::from).collect()
    };
    let given = json!({"api_versions": ["x.io/v1/Lone", "odd", "a/v1,\"b\"/v1"]});
    let mut seen = Vec::new();
    let mut seen_when_given = Vec::new();
    for site in Site::under_each_helm() {
        probe(
            &site,
            r#".Capabilities.APIVersions | toStrings | sortAlpha | uniq | join " ""#,
        );
        seen.push(built_in(found_by_chart(&site)));
        site.write("probe/README.md", "Run nslookup.");
        site.write("probe/templates/unserved.yaml", coupon("unserved.test"));
        seen.push(built_in(found_by_chart(&site)));
        seen_when_given.push(found_by_older_chart(&site, given.clone()));
    }
    for name in ["apps/v1/Deployment", "apps/v1/Scale", "policy/v1beta1"] {
        assert!(seen[0].iter().any(|it| it == name), "{name}");
    }
    assert_says(&seen_when_given[0], &["x.io/v1/Lone", " odd ", "a/v1,"]);
    seen.dedup();
    seen_when_given.dedup();
    assert_eq!(
        (seen.len(), seen_when_given.len()),
        (1, 1),
        "{seen:?} {seen_when_given:?}"
    );
}

const SEEDS: u64 = 12;

/// Values with nulls at every depth. Each key has one shape, so that layers merge.
fn random_values(random: &mut fastrand::Rng, depth: u32) -> Value {
    let mut values = json!({});
    for key in ["a", "b", "map"] {
        values[key] = match random.u8(..4) {
            0 => continue,
            1 => Value::Null,
            _ if key != "map" => random.u8(..).into(),
            _ if depth > 0 => random_values(random, depth - 1),
            _ => json!({}),
        };
    }
    values
}

/// Writes the chart `nulls`, with subcharts of each sort that each print their values.
fn chart_with_nulls(site: &Site, seed: u64) -> Value {
    let _ = fs::remove_dir_all(site.plugin.dir().join("nulls"));
    let mut random = fastrand::Rng::with_seed(seed);
    let mut layer = |keys: &[&str]| {
        let mut values = random_values(&mut random, 2);
        for key in keys {
            values[key] = random_values(&mut random, 2);
        }
        match seed % 4 {
            0 => {}
            1 => values["global"] = json!({}),
            _ if keys.contains(&"global") => values["global"]["map"] = json!({"c": null}),
            _ => {}
        }
        values
    };
    let dependencies = json!([
        {"name": "db", "version": "*"},
        {"name": "idle", "version": "*", "alias": "twin"},
        {"name": "idle", "version": "*", "condition": "idle.enabled"},
    ]);
    let mut top = layer(&["db", "idle", "global"]);
    top["idle"]["enabled"] = false.into();
    for (folder, name, values) in [
        ("nulls", "nulls", top),
        ("nulls/charts/db", "db", layer(&["deep", "global"])),
        ("nulls/charts/db/charts/deep", "deep", layer(&[])),
        ("nulls/charts/idle", "idle", layer(&[])),
    ] {
        if name == "deep" && seed % 4 > 1 {
            continue;
        }
        let mut metadata = json!({"apiVersion": "v2", "name": name, "version": "1.0.0"});
        if name == "nulls" && !seed.is_multiple_of(3) {
            metadata["dependencies"] = dependencies.clone();
        }
        site.write(&format!("{folder}/Chart.yaml"), metadata.to_string());
        site.write(&format!("{folder}/values.yaml"), values.to_string());
        site.write(
            &format!("{folder}/templates/values.yaml"),
            config_map("n{{ sha1sum .Template.Name }}")
                + "data: {all: {{ toJson .Values | quote }} }",
        );
    }
    let mut given = layer(&["db", "twin", "global"]);
    if !seed.is_multiple_of(4) {
        given["global"]
            .as_object_mut()
            .unwrap()
            .retain(|_, value| !value.is_null());
    }
    given
}

#[test]
fn a_key_with_no_value_means_what_it_does_to_the_reference() {
    let sites = Site::under_each_helm();
    for seed in 0..SEEDS {
        let [reference, older, newer] = sites.each_ref().map(|site| {
            let values = chart_with_nulls(site, seed);
            let inputs = json!({"chart": "./nulls", "namespace": "any", "values": values});
            site.construct(CHART, inputs).map(|family| family.facts())
        });
        let reference = reference.unwrap();
        for other in [older, newer] {
            match other {
                // These seeds have nulls at any depth among their globals.
                Err(error) if seed.is_multiple_of(4) => assert_says(error, &["Use Helm 3.20.2"]),
                other => assert_eq!(other.unwrap(), reference, "seed {seed}"),
            }
        }
    }
}

#[test]
fn a_release_stops_under_a_helm_that_reads_a_null_otherwise() {
    let site = Site::with(tools::helm4(), json!({}));
    let inputs = json!({"chart": "./probe", "name": "shop"});
    probe(&site, ".Values.config.size");
    site.write("probe/values.yaml", "config:\n  size: 1\n  colour:\n");
    site.write(
        "probe/templates/random.yaml",
        config_map("random") + "data: {a: x{{ randAlpha 9 }} }",
    );
    let mut release = site.release();
    release.up(&inputs).unwrap();

    probe(&site, "toYaml .Values.config");
    assert_says(
        refusal(release.up(&inputs)),
        &["probe/templates/probe.yaml", "Use Helm 3.20.2"],
    );
    assert_eq!(site.history(), ["deployed"]);
}

#[test]
fn a_file_in_crds_holds_no_hook_whatever_its_comments_say() {
    let (_, crd) = coupons();
    let hooked = |name: &str| {
        let metadata =
            format!("metadata: {{annotations: {{helm.sh/hook: crd-install}}, name: {name}");
        let crd = crd.replace("metadata: {name: coupons", &metadata);
        format!("---\n# Source: other/templates/crd.yaml\n{crd}")
    };
    let proxy = FaultProxy::start(ControlPlane::shared());
    proxy.report_vendor_version();
    for site in Site::under_each_helm() {
        site.write(
            "shop/crds/a.yaml",
            format!("\u{feff}{}{}\n\n", hooked("a"), hooked("b")),
        );
        site.write("shop/crds/b.yaml", hooked("c").replace('\n', "\r\n"));
        let crds = || {
            let family = site.construct(CHART, json!({"chart": "./shop"})).unwrap();
            let names = family.names(&site);
            names
                .iter()
                .filter(|name| name.starts_with("CustomResourceDefinition"))
                .count()
        };
        assert_eq!(crds(), 3);
        site.go_through(&proxy);
        site.write("shop/templates/unserved.yaml", coupon("unserved.test"));
        assert_eq!(crds(), 3);
    }
}

#[test]
fn a_block_at_the_end_of_a_template_ends_alike() {
    for site in Site::under_each_helm() {
        probe(&site, "0");
        let block = "data:\n  found: |+\n    text\n\n\n";
        site.write("probe/templates/probe.yaml", config_map("probe") + block);
        site.write(
            "probe/templates/later.yaml",
            "{apiVersion: v1, kind: Service, metadata: {name: a}}",
        );
        assert_eq!(found_by_chart(&site), "text\n");
    }
}

#[test]
fn the_public_charts_render_alike() {
    let Some(charts) = testbed::shared("corpus/charts") else {
        return;
    };
    let sites = Site::under_each_helm();
    for chart in fs::read_dir(charts).unwrap() {
        let chart = chart.unwrap().path();
        let values = if chart.to_string_lossy().contains("prometheus") {
            json!({"grafana": {"adminPassword": "not random"}})
        } else {
            json!({})
        };
        let inputs =
            json!({"chart": chart, "namespace": "any", "values": values, "skipCrds": true});
        let [reference, older, newer] = sites
            .each_ref()
            .map(|site| site.construct(CHART, inputs.clone()).unwrap().facts());
        for other in [older, newer] {
            assert_eq!(other.len(), reference.len(), "{chart:?}");
            for (child, expected) in other.iter().zip(&reference) {
                assert_eq!(child, expected);
            }
        }
    }
}
