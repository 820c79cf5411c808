//! The run after a Release failed or was interrupted.

use std::thread;

use testbed::node::image;

use super::releases::{shop, with};
use super::takeovers::{listing, map};
use super::*;

/// An object that the server refuses, after Helm has applied the built-in kinds before it.
fn refused() -> Value {
    json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "refused"}})
}

fn deployment(container: Value) -> Value {
    let labels = json!({"app": "web"});
    let container = with(json!({"name": "main", "image": image::READY}), container);
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web"},
        "spec": {"selector": {"matchLabels": labels}, "template": template},
    })
}

fn secret(data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}, "stringData": data})
}

#[test]
fn what_failed_upgrades_added_is_gone_once_the_program_is_as_it_was() {
    for site in Site::under_each_helm().map(Site::with_list_chart) {
        let probe = |handler| json!({"livenessProbe": handler});
        let good = listing(json!([
            map("a", json!({"k": "1"})),
            secret(json!({"k": "1"})),
            deployment(probe(json!({"tcpSocket": {"port": 80}}))),
        ]));
        let mut release = site.release();
        release.up(&good).unwrap();
        let spec = || site.namespace.get("apps/v1", "Deployment", "web").unwrap()["spec"].take();
        let spec_before = spec();

        let mut kept = map("kept", json!({}));
        kept["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep"});
        let container = with(
            probe(json!({"exec": {"command": ["true"]}})),
            json!({"env": [{"name": "A", "value": "1"}], "args": ["--wrong"]}),
        );
        let failed = json!([
            map("a", json!({"k": "2", "stray": "1"})),
            map("stray", json!({})),
            map("taken", json!({})),
            kept,
            secret(json!({"k": "1", "stray": "1"})),
            deployment(container),
            refused(),
        ]);
        release.up(&listing(failed)).unwrap_err();
        let theirs = json!({"data": {"theirs": "1"}});
        site.namespace.patch("v1", "ConfigMap", "a", theirs);
        let upserting = site.again(json!({"upsertExistingObjects": true}));
        let taken = map("taken", json!({}));
        upserting.plugin.object("it", &taken).up(&taken).unwrap();
        // Helm's own failure comes between, so that two revisions have left something.
        let more = format!(
            "--set-json=objects={}",
            json!([map("more", json!({})), refused()])
        );
        let mut upgrade = site.helm_command();
        upgrade.args(["upgrade", "shop", "./list", &more]);
        assert!(!upgrade.output().unwrap().status.success());

        release.up(&good).unwrap();
        assert_eq!(site.data_of("a"), Some(json!({"k": "1", "theirs": "1"})));
        let secret = site.namespace.get("v1", "Secret", "key").unwrap();
        assert_eq!(secret["data"], json!({"k": "MQ=="}));
        assert_eq!(spec(), spec_before);
        let exists = ["stray", "more", "kept", "taken"].map(|name| site.data_of(name).is_some());
        assert_eq!(exists, [false, false, true, true]);
    }
}

#[test]
fn custom_resources_and_objects_that_a_failed_revision_added_end_as_the_program_says() {
    for helm in [tools::helm(), tools::helm4()] {
        let site = Site::with(helm, json!({})).with_list_chart();
        let (group, crd) = coupons();
        let open = "x-kubernetes-preserve-unknown-fields: true";
        site.write(
            "list/crds/crd.yaml",
            crd.replace("description: first", open),
        );
        let api_version = format!("{group}/v1");
        let coupon = |name: &str, spec: Value| {
            let metadata = json!({"name": name});
            json!({"apiVersion": api_version, "kind": "Coupon", "metadata": metadata, "spec": spec})
        };
        let [right, wrong] = [json!({"off": 1}), json!({"off": 99, "stray": true})];
        let last = coupon("Not_A_Name", json!({}));
        let mut release = site.release();
        release
            .up(&listing(json!([coupon("old", right.clone())])))
            .unwrap();
        let [old, new] = ["old", "new"].map(|name| coupon(name, wrong.clone()));
        let failed = json!([map("a", json!({"stray": "1"})), old, new, last]);
        release.up(&listing(failed)).unwrap_err();
        let uid = || site.namespace.get("v1", "ConfigMap", "a").unwrap()["metadata"]["uid"].take();
        let uid_before = uid();

        let [old, new] = ["old", "new"].map(|name| coupon(name, right.clone()));
        let corrected = json!([map("a", json!({"k": "1"})), old, new]);
        release.up(&listing(corrected)).unwrap();
        for name in ["old", "new"] {
            let live = site.namespace.get(&api_version, "Coupon", name).unwrap();
            assert_eq!(live["spec"], right, "{name}");
        }
        assert_eq!(
            (site.data_of("a"), uid()),
            (Some(json!({"k": "1"})), uid_before)
        );
    }
}

#[test]
fn what_the_official_provider_s_failed_install_and_upgrade_left_is_removed() {
    let site = Site::new().with_list_chart();
    let oracle = site.oracle();
    let mut release = oracle.release();
    let first = json!([
        map("a", json!({"stray": "1"})),
        map("stray", json!({})),
        refused()
    ]);
    release.up(&listing(first)).unwrap_err();
    // This one fails before it changes anything, and is the one that Helm then compares with.
    let second = json!([map("Not_A_Name", json!({})), map("a", json!({"k": "1"}))]);
    release.up(&listing(second)).unwrap_err();

    let corrected = listing(json!([map("a", json!({"k": "1"}))]));
    release.under(&site.plugin).up(&corrected).unwrap();
    assert_eq!(site.data_of("a"), Some(json!({"k": "1"})));
    assert_eq!(site.data_of("stray"), None);
}

#[test]
fn a_destroy_after_a_failed_upgrade_leaves_only_what_is_to_be_kept() {
    for site in Site::under_each_helm().map(Site::with_list_chart) {
        let [old, new, mut kept] = ["old", "new", "kept"].map(|name| map(name, json!({})));
        kept["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep"});
        let mut release = site.release();
        release.up(&listing(json!([old, kept]))).unwrap();
        release.up(&listing(json!([new, refused()]))).unwrap_err();
        release.destroy().unwrap();
        let exists = ["old", "new", "kept"].map(|name| site.data_of(name).is_some());
        assert_eq!(exists, [false, false, true]);
    }
}

/// A Job that does not end, as a hook that Helm does not delete before it runs it again.
fn endless_hook(event: &str) -> String {
    format!(
        "apiVersion: batch/v1
kind: Job
metadata:
  name: hook
  annotations: {{helm.sh/hook: {event}, helm.sh/hook-delete-policy: hook-succeeded}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{{name: main, image: {}}}]
",
        image::ENDLESS
    )
}

fn atomic(values: Value) -> Value {
    with(shop(values), json!({"atomic": true}))
}

#[test]
fn the_next_run_goes_on_after_an_interrupt_cuts_a_rollback_short() {
    let site = Site::new();
    site.write("shop/templates/slow.yaml", endless_hook("pre-rollback"));
    let mut release = site.release();
    release.up(&atomic(json!({"replicas": 0}))).unwrap();
    let endless = atomic(json!({"image": image::NEVER_READY, "greeting": "endless"}));
    thread::scope(|scope| {
        let update = scope.spawn(|| release.up(&endless).unwrap_err());
        let is_applied = |it: &Value| it["data"]["greeting"] == "endless";
        site.namespace
            .wait_for("v1", "ConfigMap", "shop", is_applied);
        site.plugin.cancel();
        update.join().unwrap();
    });
    assert_eq!(site.history(), ["deployed", "failed", "failed"]);

    let mut release = release.under(&site.again(json!({})).plugin);
    release.up(&atomic(json!({"replicas": 0}))).unwrap();
    assert_eq!(site.greeting(), "hello");
}

#[test]
fn a_rollback_that_a_killed_run_left_is_cleared_when_its_time_is_up() {
    let site = Site::new();
    site.write("shop/templates/slow.yaml", endless_hook("pre-rollback"));
    let mut release = site.release();
    let inputs = atomic(json!({"replicas": 0}));
    release.up(&inputs).unwrap();
    release.up(&shop(json!({"replicas": -1}))).unwrap_err();
    let mut rollback = site
        .helm_command()
        .args(["rollback", "shop"])
        .spawn()
        .unwrap();
    site.namespace.wait_for("batch/v1", "Job", "hook", |_| true);
    rollback.kill().unwrap();
    rollback.wait().unwrap();

    assert_says(
        refusal(release.up(&inputs)),
        &["pending-rollback", "try again in"],
    );
    let expired = json!({"metadata": {"labels": {"pulumi.com/attempt": "2-1000"}}});
    site.namespace
        .patch("v1", "Secret", "sh.helm.release.v1.shop.v2", expired);
    release.up(&inputs).unwrap();
    assert_eq!(site.history().last().unwrap(), "deployed");
    assert_eq!(site.namespace.get("batch/v1", "Job", "hook"), None);
}

/// Starts a delete, and interrupts it once an object is `ready`. Gives the next run's resource.
fn interrupt_delete(
    site: &Site,
    release: &Resource,
    (api_version, kind, name): (&str, &str, &str),
    ready: impl Fn(&Value) -> bool,
) -> Resource {
    let run = site.again(json!({}));
    thread::scope(|scope| {
        let delete = scope.spawn(|| release.under(&run.plugin).destroy().unwrap_err());
        site.namespace.wait_for(api_version, kind, name, ready);
        run.plugin.cancel();
        delete.join().unwrap();
    });
    assert_eq!(site.history().last().unwrap(), "uninstalling");
    release.under(&site.plugin)
}

#[test]
fn up_and_destroy_go_on_after_an_interrupted_delete() {
    for (helm, has_hook) in [
        (tools::helm(), true),
        (tools::helm4(), true),
        (tools::helm(), false),
    ] {
        let site = Site::with(helm, json!({}));
        // A hook that cannot run twice.
        let annotations = "{helm.sh/hook: pre-delete, helm.sh/hook-delete-policy: hook-failed}";
        let hook = config_map("once-{{ .Release.Revision }}") + "  annotations: " + annotations;
        if has_hook {
            site.write("shop/templates/once.yaml", hook);
        }
        let inputs = with(shop(json!({"replicas": 0})), json!({"skipAwait": false}));
        let mut release = site.release();
        release.up(&inputs).unwrap();
        let interrupt = |release: &Resource| {
            let hold = |finalizers| {
                let patch = json!({"metadata": {"finalizers": finalizers}});
                site.namespace.patch("v1", "ConfigMap", "shop", patch);
            };
            hold(json!(["example.test/hold"]));
            let is_going = |it: &Value| it["metadata"]["deletionTimestamp"].is_string();
            let next = interrupt_delete(&site, release, ("v1", "ConfigMap", "shop"), is_going);
            hold(json!([]));
            next
        };

        let mut release = interrupt(&release);
        assert_says(refusal(release.refresh()), &["has the status uninstalling"]);
        release.up(&inputs).unwrap();
        assert_eq!(site.greeting(), "hello");

        interrupt(&release).destroy().unwrap();
        assert_eq!(site.namespace.get("v1", "Secret", "shop"), None);
        assert_eq!(site.namespace.list("v1", "Secret"), [] as [Value; 0]);
    }
}

#[test]
fn a_delete_hook_that_was_interrupted_runs_again() {
    let site = Site::new();
    site.write("shop/templates/slow.yaml", endless_hook("pre-delete"));
    let mut release = site.release();
    release.up(&shop(json!({"replicas": 0}))).unwrap();
    let job = ("batch/v1", "Job", "hook");
    let release = interrupt_delete(&site, &release, job, |_| true);
    let first = site.namespace.get(job.0, job.1, job.2).unwrap();
    let is_new = |it: &Value| it["metadata"]["uid"] != first["metadata"]["uid"];
    interrupt_delete(&site, &release, job, is_new);
}
