//! Which chart a source gives: one published again, one that is also on disk, one behind a login.

use super::remotes::Scene;
use super::*;

fn greeting(site: &Site, inputs: &Value) -> Result<Value> {
    let family = site.construct(CHART, inputs.clone())?;
    Ok(family.inputs("ConfigMap")["data"]["greeting"].clone())
}

/// Publishes version 1.0.0 with this greeting, in the repository and in the registry.
fn publish(scene: &Scene, greeting: &str) {
    let map = config_map("map") + &format!("data: {{greeting: {greeting}}}");
    scene.site.write("source/templates/app.yaml", map);
    let registry = format!("oci://{}/charts", scene.remote.address());
    let archive = scene.publish("1.0.0");
    scene
        .site
        .helm(&["push", &archive, &registry, "--plain-http"]);
}

#[test]
fn a_version_that_is_published_again_is_seen_and_the_cache_serves_only_in_an_outage() {
    for helm in [tools::helm(), tools::helm3(), tools::helm4()] {
        let scene = Scene::new(helm, false, false);
        let (site, url) = (&scene.site, scene.remote.url());
        publish(&scene, "first");
        site.helm(&["repo", "add", "ours", &url]);
        let registry = format!("oci://{}/charts/shop", scene.remote.address());
        let sources = [
            scene.chart("shop", &url, "1.0.0"),
            scene.chart("ours/shop", "", "1.0.0"),
            scene.chart(&format!("{url}/shop-1.0.0.tgz"), "", ""),
            scene.chart(&registry, "", "1.0.0"),
        ];
        let assert_each = |expected: &str, warning: &str| {
            site.begin_run();
            for inputs in &sources {
                site.plugin.clear_logs();
                assert_eq!(greeting(site, inputs).unwrap(), expected, "{inputs}");
                assert_says(site.said(), &[warning]);
            }
        };
        assert_each("first", "");
        publish(&scene, "second");
        assert_each("second", "published again with other contents");
        drop(scene.remote);
        assert_each("second", "does not answer, so version 1.0.0 comes from");
    }
}

#[test]
fn the_archive_counts_and_not_an_index_that_lags_behind_it() {
    for helm in [tools::helm(), tools::helm4()] {
        let scene = Scene::new(helm, false, false);
        let (site, url) = (&scene.site, scene.remote.url());
        publish(&scene, "first");
        site.helm(&["repo", "add", "ours", &url]);
        let index = scene.remote.dir().join("index.yaml");
        let old_index = fs::read_to_string(&index).unwrap();
        let sources = [
            scene.chart("shop", &url, "1.0.0"),
            scene.chart("ours/shop", "", "^1"),
        ];
        for expected in ["first", "second"] {
            publish(&scene, expected);
            write(&index, &old_index);
            site.begin_run();
            for inputs in &sources {
                assert_eq!(greeting(site, inputs).unwrap(), expected, "{inputs}");
            }
        }

        // The index that `helm repo add` saved leads to an archive that is no longer the one.
        let archive = scene.remote.dir().join("shop-1.0.0.tgz");
        let second = fs::read(&archive).unwrap();
        publish(&scene, "third");
        fs::rename(&archive, scene.remote.dir().join("new.tgz")).unwrap();
        write(&archive, second);
        write(&index, old_index.replace("shop-1.0.0.tgz", "new.tgz"));
        site.begin_run();
        let pinned = scene.chart("ours/shop", "", "1.0.0");
        assert_eq!(greeting(site, &pinned).unwrap(), "third");
    }
}

#[test]
fn a_refusal_or_a_missing_chart_is_not_covered_up_by_the_cache() {
    let scene = Scene::new(tools::helm(), true, true);
    let (site, url) = (&scene.site, scene.remote.url());
    let archive = scene.publish("1.0.0");
    let pinned = scene.chart("shop", &url, "1.0.0");
    scene.assert_renders(pinned.clone());
    let mut refused = pinned.clone();
    refused["repositoryOpts"]["password"] = "wrong".into();
    assert_says(refusal(site.construct(CHART, refused)), &["401"]);

    fs::remove_file(archive).unwrap();
    site.begin_run();
    assert_says(refusal(site.construct(CHART, pinned.clone())), &["404"]);
    scene.publish("2.0.0");
    assert_says(refusal(site.construct(CHART, pinned)), &["not found"]);
}

#[test]
fn one_process_gets_a_chart_for_all_the_resources_of_a_run() {
    let scene = Scene::new(tools::helm(), false, false);
    scene.publish("1.0.0");
    let options = json!({"repo": scene.remote.url()});
    let inputs = json!({"chart": "shop", "skipAwait": true, "repositoryOpts": options});
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| scene.site.release().check(&inputs).unwrap());
        }
    });
    scene.site.release().up(&inputs).unwrap();
    let commands = scene.commands();
    let count = |name: &str| commands.iter().filter(|it| *it == name).count();
    assert_eq!([count("pull"), count("repo"), count("env")], [1, 0, 0]);

    let (site, inputs) = (&scene.site, &inputs);
    drop(scene.remote);
    site.begin_run();
    let mut pinned = inputs.clone();
    pinned["version"] = "1.0.0".into();
    site.release().check(&pinned).unwrap();
    assert_says(site.said(), &["does not answer"]);
}

#[test]
fn a_path_with_the_chart_s_name_wins_where_it_does_for_the_oracle() {
    let scene = Scene::new(tools::helm(), false, false);
    let (site, url) = (&scene.site, scene.remote.url());
    publish(&scene, "remote");
    site.helm(&["repo", "add", "ours", &url]);
    for folder in ["shop", "ours/shop"] {
        let metadata = "{apiVersion: v2, name: shop, version: 7.0.0}";
        site.write(&format!("{folder}/Chart.yaml"), metadata);
        let map = config_map("map") + "data: {greeting: local}";
        site.write(&format!("{folder}/templates/app.yaml"), map);
    }
    let oracle = site.oracle();
    for inputs in [
        json!({"chart": "shop", "version": "1.0.0", "repositoryOpts": {"repo": url}}),
        json!({"chart": "shop", "repositoryOpts": {"repo": "ours"}}),
        json!({"chart": "ours/shop"}),
    ] {
        let greetings = [site, &oracle].map(|site| greeting(site, &inputs).unwrap());
        assert_eq!(greetings, ["local", "local"], "{inputs}");
        let version = |site: &Site| site.release().check(&inputs).unwrap()["version"].clone();
        assert_eq!(version(site), version(&oracle), "{inputs}");
    }
    assert_says(site.said(), &["Helm prefers to the repository"]);
}

#[test]
fn an_archive_s_url_gets_the_login_that_helm_saved_for_its_repository() {
    for helm in [tools::helm(), tools::helm4()] {
        let scene = Scene::new(helm, true, true);
        let (site, url) = (&scene.site, scene.remote.url());
        scene.publish("1.0.0");
        let archive = format!("{url}/shop-1.0.0.tgz");
        let inputs = json!({"chart": archive});
        assert_says(
            refusal(site.construct(CHART, inputs.clone())),
            &["certificate"],
        );

        // An index has relative URLs, unless it is made with `--url`.
        let folder = scene.remote.dir().to_str().unwrap();
        let ca = format!("--ca-file={}/ca.pem", site.plugin.dir().display());
        let login = ["--username=me", "--password", CANARY, &ca];
        for flags in [&[][..], &["--url", &url]] {
            site.helm(&[&["repo", "index", folder], flags].concat());
            site.helm(&[&["repo", "add", "--force-update", "ours", &url], &login[..]].concat());
            site.begin_run();
            scene.assert_renders(inputs.clone());
        }
        let expected = site.oracle().construct(CHART, inputs.clone()).unwrap();
        let family = site.construct(CHART, inputs.clone()).unwrap();
        assert_eq!(family.names(site), expected.names(site));
        assert_eq!(site.release().check(&inputs).unwrap()["version"], "1.0.0");
        scene.assert_renders(json!({"chart": "ours/shop", "version": "1.0.0"}));
        scene.assert_renders(json!({"chart": "shop", "repositoryOpts": {"repo": url}}));
        let with_ca = json!({"caFile": file_asset("ca.pem")});
        scene.assert_renders(json!({"chart": archive, "repositoryOpts": with_ca}));

        // Another server that takes the same login is not sent it.
        let other = testbed::Remote::start(Some(("me", CANARY)), None);
        testbed::copy_dir(scene.remote.dir(), other.dir()).unwrap();
        let elsewhere = json!({"chart": format!("{}/shop-1.0.0.tgz", other.url())});
        assert_says(refusal(site.construct(CHART, elsewhere)), &["401"]);
        assert_eq!(files_holding(scene.programs.path(), CANARY).len(), 0);
    }
}
