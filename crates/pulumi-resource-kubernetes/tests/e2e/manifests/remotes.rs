//! Charts, bases and files from real servers on loopback, with and without credentials.

use testbed::{Op, Remote, secret};

use super::*;

/// A site whose Helm and Kustomize note their arguments, and the server that it fetches from.
///
/// The chart `shop` is in the folder `source`, where it does not hide the published one.
pub(super) struct Scene {
    pub site: Site,
    pub remote: Remote,
    pub programs: tempfile::TempDir,
    is_guarded: bool,
}

impl Site {
    /// Has the plugin forget the charts that it has loaded, as it does between runs.
    pub(super) fn begin_run(&self) {
        let config = json!({"namespace": self.namespace.name, "runHelmHooks": false});
        self.plugin.configure(config).unwrap();
    }
}

impl Scene {
    pub fn new(helm: PathBuf, is_guarded: bool, tls: bool) -> Self {
        let programs = tempfile::tempdir().unwrap();
        let site = Site::with(recorded(programs.path(), &helm), json!({}));
        let site = Site { helm, ..site };
        let identity = tls.then(|| ControlPlane::shared().serving_certificate());
        site.write("ca.pem", ControlPlane::shared().ca_pem());
        let folder = site.plugin.dir();
        fs::rename(folder.join("shop"), folder.join("source")).unwrap();
        Self {
            site,
            remote: Remote::start(is_guarded.then_some(("me", CANARY)), identity),
            programs,
            is_guarded,
        }
    }

    /// Each Helm with an open server that speaks HTTP, and with a guarded one that speaks HTTPS.
    fn all() -> impl Iterator<Item = Self> {
        [tools::helm(), tools::helm4()]
            .into_iter()
            .flat_map(|helm| [false, true].map(|on| Self::new(helm.clone(), on, on)))
    }

    /// Adds a version of the chart to the repository, and returns its archive.
    pub fn publish(&self, version: &str) -> String {
        let folder = self.remote.dir().to_str().unwrap();
        self.site.helm(&[
            "package",
            "source",
            "--version",
            version,
            "--destination",
            folder,
        ]);
        self.site.helm(&["repo", "index", folder]);
        format!("{folder}/shop-{version}.tgz")
    }

    /// `repositoryOpts` for this server. `ca` is a path for a Release, and an asset for a Chart.
    fn options(&self, repo: &str, ca: Value) -> Value {
        match self.is_guarded {
            true => {
                json!({"repo": repo, "username": "me", "password": secret(CANARY), "caFile": ca})
            }
            false => json!({"repo": repo}),
        }
    }

    pub fn chart(&self, chart: &str, repo: &str, version: &str) -> Value {
        let options = self.options(repo, file_asset("ca.pem"));
        json!({"chart": chart, "version": version, "repositoryOpts": options, "plainHttp": !self.is_guarded})
    }

    #[track_caller]
    pub fn assert_renders(&self, inputs: Value) {
        assert_eq!(self.site.construct(CHART, inputs).unwrap().0.len(), 3);
    }

    /// The first argument of each Helm process so far.
    pub fn commands(&self) -> Vec<String> {
        let lines = fs::read_to_string(self.programs.path().join("arguments")).unwrap();
        let first_word = |line: &str| line.split(' ').next().unwrap().to_owned();
        lines.lines().map(first_word).collect()
    }

    /// The chart cannot be had with a wrong password, and the right one is left nowhere.
    #[track_caller]
    fn assert_guarded(&self, mut inputs: Value) {
        if self.is_guarded {
            inputs["repositoryOpts"]["password"] = "wrong".into();
            inputs["version"] = "".into();
            assert_says(refusal(self.site.construct(CHART, inputs)), &["401"]);
        }
        assert!(
            fs::read_to_string(self.programs.path().join("arguments"))
                .unwrap()
                .contains("pull")
        );
        for folder in [self.programs.path(), self.site.plugin.dir()] {
            assert_eq!(files_holding(folder, CANARY), [] as [PathBuf; 0]);
        }
    }
}

#[test]
fn a_chart_comes_from_a_repository_and_in_an_outage_if_pinned_from_the_cache() {
    for scene in Scene::all() {
        let (site, url) = (&scene.site, scene.remote.url());
        scene.publish("1.0.0");
        scene.assert_renders(scene.chart("shop", &url, "^1"));
        scene.assert_renders(scene.chart(&format!("{url}/shop-1.0.0.tgz"), "", ""));
        assert_says(
            refusal(site.construct(CHART, scene.chart("shop", &url, "2.0.0"))),
            &["2.0.0", "not found"],
        );
        let fetch = json!({"repo": url, "username": "me", "password": CANARY, "caFile": "ca.pem"});
        let options =
            json!({"release_name": "old", "chart": "shop", "fetch_opts": fetch}).to_string();
        assert_eq!(
            site.plugin
                .invoke("kubernetes:helm:template", &json!({"jsonOpts": options}))
                .unwrap()["result"][0]["kind"],
            "Secret"
        );
        scene.assert_guarded(scene.chart("shop", &url, ""));

        let (pinned, unpinned) = (
            scene.chart("shop", &url, "1.0.0"),
            scene.chart("shop", &url, ""),
        );
        drop(scene.remote);
        site.begin_run();
        assert_eq!(site.construct(CHART, pinned).unwrap().0.len(), 3);
        assert_says(
            refusal(site.construct(CHART, unpinned)),
            &["cannot read the repository's index"],
        );
    }
}

#[test]
fn a_chart_comes_from_an_oci_registry() {
    for scene in Scene::all() {
        let registry = format!("oci://{}/charts", scene.remote.address());
        let access: &[&str] = match scene.is_guarded {
            true => &["--username=me", "--password", CANARY, "--ca-file=ca.pem"],
            false => &["--plain-http"],
        };
        scene
            .site
            .helm(&[&["push", &scene.publish("1.0.0"), &registry], access].concat());
        let reference = format!("{registry}/shop");
        scene.assert_renders(scene.chart(&reference, "", "1.0.0"));
        scene.assert_renders(scene.chart(&reference, "", ""));
        if scene.is_guarded {
            let inputs = json!({"chart": reference, "skipAwait": true, "repositoryOpts": scene.options("", "ca.pem".into())});
            assert_eq!(
                scene.site.release().up(&inputs).unwrap().outputs["status"]["version"],
                "1.0.0"
            );
        }
        scene.assert_guarded(scene.chart(&reference, "", ""));
    }
}

#[test]
fn a_release_from_an_alias_keeps_its_version_until_the_program_asks_for_another() {
    let scene = Scene::new(tools::helm(), false, false);
    scene.publish("1.0.0");
    scene
        .site
        .helm(&["repo", "add", "ours", &scene.remote.url()]);
    let mut inputs = json!({"chart": "ours/shop", "skipAwait": true});
    let mut release = scene.site.release();
    release.up(&inputs).unwrap();
    let mut imported = scene.site.release();
    imported.import(&release.id).unwrap();
    assert_eq!(imported.inputs["chart"], "ours/shop");

    scene.publish("1.1.0");
    scene.site.helm(&["repo", "update"]);
    assert_eq!(release.preview(&inputs).unwrap().op, Op::Same);
    assert_says(
        scene.site.said(),
        &["stays at version 1.0.0", "the newest is 1.1.0"],
    );
    inputs["version"] = "*".into();
    assert_eq!(
        release.up(&inputs).unwrap().outputs["status"]["version"],
        "1.1.0"
    );

    // An upgrade by hand is drift only if the program names a version.
    let archive = scene.publish("1.2.0");
    scene.site.helm(&[
        "upgrade",
        release.inputs["name"].as_str().unwrap(),
        &archive,
    ]);
    release.refresh().unwrap();
    inputs["version"] = "1.1.0".into();
    assert_eq!(release.preview(&inputs).unwrap().paths(), ["version"]);

    // It is kept even though the repository withdraws it.
    fs::remove_file(archive).unwrap();
    scene.publish("1.3.0");
    scene.site.helm(&["repo", "update"]);
    inputs["version"] = "".into();
    assert_eq!(release.preview(&inputs).unwrap().op, Op::Same);
    assert_says(
        scene.site.said(),
        &["stays at version 1.2.0", "an update may fail"],
    );
}

#[test]
fn a_signature_must_hold() {
    for helm in [tools::helm(), tools::helm4()] {
        let scene = Scene::new(helm, false, false);
        testbed::copy_dir(&data("signed"), scene.remote.dir()).unwrap();
        let keyring = file_asset(data("signed/keyring.gpg").to_str().unwrap());
        let verify = |chart: String| {
            scene.site.construct(
                CHART,
                json!({"chart": chart, "verify": true, "keyring": keyring}),
            )
        };
        let places = [scene.remote.dir().display().to_string(), scene.remote.url()]
            .map(|it| it + "/signed-1.0.0.tgz");
        let archive = fs::read(&places[0]).unwrap();
        fs::copy(scene.publish("1.0.0"), &places[0]).unwrap();
        places.iter().for_each(|place| {
            assert_says(
                refusal(verify(place.clone())),
                &["sha256 sum does not match"],
            )
        });
        fs::write(&places[0], archive).unwrap();
        places
            .iter()
            .for_each(|place| assert_eq!(verify(place.clone()).unwrap().0.len(), 1));
    }
}

#[test]
fn bases_come_from_git_and_files_from_urls() {
    for is_guarded in [false, true] {
        let remote = Remote::start(is_guarded.then_some(("me", CANARY)), None);
        let repository = remote.dir().join("git/app.git");
        write(
            &repository.join("base/kustomization.yaml"),
            "resources: [map.yaml]",
        );
        write(&repository.join("base/map.yaml"), config_map("from-git"));
        write(&remote.dir().join("file.yaml"), config_map("from-url"));
        for args in [
            "init --initial-branch=release/1",
            "add .",
            "-c user.name=t -c user.email=t@example.test commit -m m",
        ] {
            let mut git = Command::new("git");
            git.env_clear()
                .env("PATH", std::env::var_os("PATH").unwrap())
                .current_dir(&repository);
            output(git.args(args.split(' ')));
        }
        let programs = tempfile::tempdir().unwrap();
        let config = json!({"kustomizePath": recorded(programs.path(), &tools::kustomize())});
        let site = Site::with(tools::helm(), config);
        let login = if is_guarded {
            format!("me:{CANARY}@")
        } else {
            String::new()
        };
        let url = format!("http://{login}{}", remote.address());
        let names = |token, inputs| {
            site.construct(token, inputs)
                .map(|family| family.names(&site))
        };

        let base = format!("{url}/git/app.git//base?ref=release/1");
        assert_eq!(
            names(DIRECTORY, json!({"directory": base})).unwrap(),
            ["ConfigMap app:NS/from-git"]
        );
        let browsed = json!({"directory": format!("{url}/git/app.git/tree/release/1/base")});
        let built = site
            .plugin
            .invoke("kubernetes:kustomize:directory", &browsed)
            .unwrap();
        assert_eq!(built["result"][0]["metadata"]["name"], "from-git");
        assert_eq!(
            names(FILE, json!({"file": format!("{url}/file.yaml")})).unwrap(),
            ["ConfigMap app:NS/from-url"]
        );
        let absent = refusal(names(FILE, json!({"file": format!("{url}/absent.yaml")})));
        assert!(
            absent.contains("HTTP status 404") && !absent.contains(CANARY),
            "{absent}"
        );
        assert!(
            fs::read_to_string(programs.path().join("arguments"))
                .unwrap()
                .contains("app.git")
        );
        assert_eq!(files_holding(programs.path(), CANARY), [] as [PathBuf; 0]);

        site.write(
            "overlay/kustomization.yaml",
            format!("resources: ['{base}', '{url}/file.yaml']"),
        );
        assert_eq!(
            names(DIRECTORY, json!({"directory": "overlay"}))
                .unwrap()
                .len(),
            2
        );
        if is_guarded {
            assert_says(
                refusal(names(FILE, json!({"file": remote.url() + "/file.yaml"}))),
                &["HTTP status 401"],
            );
            assert_says(
                refusal(names(
                    DIRECTORY,
                    json!({"directory": base.replace(&login, "")}),
                )),
                &["Username"],
            );
            site.write(
                "overlay/kustomization.yaml",
                format!("resources: ['{url}/git/app.git//absent']"),
            );
            let error = refusal(names(DIRECTORY, json!({"directory": "overlay"})));
            assert!(
                error.contains("absent") && !error.contains(CANARY),
                "{error}"
            );
        }
    }
}
