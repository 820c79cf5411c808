//! A local chart whose `charts/` no longer holds what it asks for.

use testbed::Op;

use super::remotes::Scene;
use super::*;

/// Writes a chart whose one ConfigMap has this name.
fn write_chart(site: &Site, name: &str, version: &str, map: &str) {
    let metadata = format!("apiVersion: v2\nname: {name}\nversion: {version}\nappVersion: 1.0\n");
    site.write(&format!("{name}/Chart.yaml"), metadata);
    site.write(&format!("{name}/templates/map.yaml"), config_map(map));
}

fn publish_db(scene: &Scene, version: &str) {
    write_chart(&scene.site, "db", version, &format!("db-{version}"));
    let folder = scene.remote.dir().to_str().unwrap();
    scene.site.helm(&["package", "db", "--destination", folder]);
    scene.site.helm(&["repo", "index", folder]);
}

/// Has the chart `parent` depend on each name, version and repository.
fn depend(site: &Site, parent: &str, dependencies: &[[&str; 3]]) {
    let entry = |it: &[&str; 3]| json!({"name": it[0], "version": it[1], "repository": it[2]});
    let entries: Vec<_> = dependencies.iter().map(entry).collect();
    let metadata =
        json!({"apiVersion": "v2", "name": parent, "version": "1.0.0", "dependencies": entries});
    site.write(&format!("{parent}/Chart.yaml"), metadata.to_string());
}

/// The names of the ConfigMaps that `app` renders.
fn maps(site: &Site, updates: bool) -> Result<String> {
    let inputs = json!({"chart": "./app", "dependencyUpdate": updates});
    let names = site.construct(CHART, inputs)?.names(site).join(" ");
    Ok(names.replace("ConfigMap app:NS/", ""))
}

fn updates(scene: &Scene) -> usize {
    let commands = scene.commands();
    commands.iter().filter(|it| *it == "dependency").count()
}

#[test]
fn a_raised_dependency_is_deployed_and_an_unchanged_one_stays() {
    for helm in [tools::helm(), tools::helm3(), tools::helm4()] {
        let scene = Scene::new(helm, false, false);
        let (site, url) = (&scene.site, scene.remote.url());
        publish_db(&scene, "1.0.0");
        depend(site, "app", &[["db", "^1", &url]]);
        let inputs = json!({"chart": "./app", "dependencyUpdate": true, "skipAwait": true});
        let mut release = site.release();
        release.up(&inputs).unwrap();

        publish_db(&scene, "1.1.0");
        publish_db(&scene, "2.0.0");
        site.begin_run();
        assert_eq!(release.preview(&inputs).unwrap().op, Op::Same);
        assert_eq!(updates(&scene), 1);

        depend(site, "app", &[["db", "2.0.0", &url]]);
        release.up(&inputs).unwrap();
        let exists = |name| site.namespace.get("v1", "ConfigMap", name).is_some();
        assert_eq!([exists("db-1.0.0"), exists("db-2.0.0")], [false, true]);
        site.begin_run();
        assert_eq!(release.preview(&inputs).unwrap().op, Op::Same);
        assert_eq!(updates(&scene), 2);
    }
}

#[test]
fn archives_that_a_checkout_left_behind_are_replaced() {
    let scene = Scene::new(tools::helm(), false, false);
    let (site, url) = (&scene.site, scene.remote.url());
    let charts = site.plugin.dir().join("app/charts");
    let put_back = |version: &str| {
        let name = format!("db-{version}.tgz");
        write(
            &charts.join(&name),
            fs::read(scene.remote.dir().join(&name)).unwrap(),
        );
    };
    publish_db(&scene, "1.0.0");
    publish_db(&scene, "1.1.0");
    site.helm(&["repo", "add", "ours", &url]);
    depend(site, "app", &[["db", "^1", &url]]);
    assert_eq!(maps(site, true).unwrap(), "db-1.1.0");

    // The lock file is newer than `charts/`, and an archive of the user's own is there too.
    write_chart(site, "own", "1.0.0", "own");
    site.helm(&["package", "own", "--destination", "app/charts"]);
    for updates in [true, false] {
        fs::remove_file(charts.join("db-1.1.0.tgz")).unwrap();
        put_back("1.0.0");
        assert_eq!(maps(site, updates).unwrap(), "db-1.1.0 own");
    }
    put_back("1.0.0");
    assert_eq!(maps(site, true).unwrap(), "db-1.1.0 own");

    // Without `dependencyUpdate`, Chart.yaml alone changes nothing.
    depend(site, "app", &[["db", "1.0.0", "@ours"]]);
    assert_eq!(maps(site, false).unwrap(), "db-1.1.0 own");
    assert_says(site.said(), &["db-1.1.0.tgz is not of version 1.0.0"]);
    assert_eq!(maps(site, true).unwrap(), "db-1.0.0 own");
    depend(site, "app", &[]);
    assert_eq!(maps(site, true).unwrap(), "own");

    testbed::copy_dir(&site.plugin.dir().join("db"), &charts.join("db")).unwrap();
    depend(site, "app", &[["db", "1.0.0", &url]]);
    assert_says(refusal(maps(site, true)), &["charts/db", "remove that"]);
}

#[test]
fn a_file_dependency_follows_its_folder_at_any_depth() {
    for helm in [tools::helm(), tools::helm4()] {
        let scene = Scene::new(helm, false, false);
        let site = &scene.site;
        write_chart(site, "db", "1.0.0", "first");
        depend(site, "middle", &[["db", "*", "file://../db"]]);
        site.helm(&["dependency", "update", "middle"]);
        depend(site, "app", &[["middle", "*", "file://../middle"]]);
        assert_eq!(maps(site, true).unwrap(), "first");
        site.begin_run();
        assert_eq!(maps(site, true).unwrap(), "first");
        assert_eq!(updates(&scene), 1);

        site.write("middle/templates/map.yaml", config_map("middle"));
        assert_eq!(maps(site, true).unwrap(), "first middle");
        write_chart(site, "db", "1.0.0", "edited");
        assert_eq!(maps(site, true).unwrap(), "edited middle");
        write_chart(site, "db", "1.1.0", "raised");
        assert_eq!(maps(site, true).unwrap(), "middle raised");

        // A checkout that has the archives and not their sources.
        fs::remove_dir_all(site.plugin.dir().join("middle")).unwrap();
        assert_eq!(maps(site, true).unwrap(), "middle raised");
    }
}

#[test]
fn helm_s_package_of_a_public_chart_is_not_taken_for_stale() {
    let Some(corpus) = testbed::shared("corpus") else {
        return;
    };
    let scene = Scene::new(tools::helm(), false, false);
    let site = &scene.site;
    let folder = site.plugin.dir().join("public");
    fs::create_dir(&folder).unwrap();
    for entry in fs::read_dir(corpus.join("charts")).unwrap() {
        let mut tar = Command::new("tar");
        output(
            tar.arg("-xf")
                .arg(entry.unwrap().path())
                .current_dir(&folder),
        );
    }
    let names = fs::read_dir(&folder).unwrap().flatten();
    let names: Vec<_> = names
        .map(|it| it.file_name().into_string().unwrap())
        .collect();
    let urls = Vec::from_iter(names.iter().map(|name| format!("file://../public/{name}")));
    let dependencies = names.iter().zip(&urls).map(|(name, url)| [name, "*", url]);
    depend(site, "app", &Vec::from_iter(dependencies));
    site.helm(&["dependency", "update", "app"]);
    let inputs = json!({"chart": "./app", "dependencyUpdate": true});
    site.release().check(&inputs).unwrap();
    assert_eq!(updates(&scene), 0);
}
