//! Objects that stay while the program around them changes: `move`, and the moves that an `up` makes.

use std::collections::BTreeMap;
use std::process::Output;

use kube_types::Object;
use testbed::Stack;
use testbed::tools::Cli;

use super::takeovers::map;
use super::*;

const PRELUDE: &str = r#"
import pulumi
import pulumi_kubernetes as k8s
from pulumi import ResourceOptions as Options

class App(pulumi.ComponentResource):
    def __init__(self, name: str, opts: Options | None = None) -> None:
        super().__init__("my:index:App", name, None, opts)
"#;

/// A stack with the chart `shop`, and the namespace that it deploys to.
struct Shop {
    stack: Stack,
    namespace: Namespace,
}

impl Shop {
    fn new(program: &str) -> Self {
        let namespace = ControlPlane::shared().namespace("moves");
        let stack = Stack::python(ControlPlane::shared().kubeconfig(), "")
            .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
            .with_env("NAMESPACE", &namespace.name);
        testbed::copy_dir(&data("shop"), &stack.dir().join("shop")).unwrap();
        let shop = Self { stack, namespace };
        shop.set_program(program);
        shop
    }

    fn in_its_namespace(self) -> Self {
        self.stack
            .set_config("kubernetes:namespace", &self.namespace.name);
        self
    }

    fn set_program(&self, program: &str) {
        let text = format!("{PRELUDE}\n{}", testbed::dedent(program));
        self.stack.write("__main__.py", text);
    }

    fn move_command(&self, flags: &[&str]) -> Command {
        let mut command = self.stack.command(Which::Ours.path());
        command.arg("move").args(flags);
        command
    }

    #[track_caller]
    fn run_move(&self, flags: &[&str]) -> String {
        output(&mut self.move_command(flags))
    }

    /// The UID of each object and pod, other than Helm's records and a Chart's hook steps.
    fn uids(&self) -> BTreeMap<String, String> {
        let kinds = [
            ("v1", "ConfigMap"),
            ("v1", "Secret"),
            ("v1", "Service"),
            ("v1", "Pod"),
            ("apps/v1", "Deployment"),
        ];
        let mut uids = BTreeMap::new();
        for (api_version, kind) in kinds {
            for object in self.namespace.list(api_version, kind) {
                let name = object.name();
                if !name.starts_with("sh.helm.") && !name.ends_with("-hooks") {
                    uids.insert(format!("{kind} {name}"), object.uid().to_owned());
                }
            }
        }
        uids
    }

    fn managers(&self, api_version: &str, kind: &str, name: &str) -> Vec<String> {
        managers(&self.namespace.get(api_version, kind, name).unwrap())
    }

    #[track_caller]
    fn helm(&self, program: PathBuf, arguments: &[&str]) -> String {
        let mut helm = self.stack.command(program);
        output(
            helm.env("HELM_NAMESPACE", &self.namespace.name)
                .args(arguments),
        )
    }
}

fn managers(object: &Value) -> Vec<String> {
    let entries = kube_types::fields::entries(object).filter(|it| !it.is_subresource());
    entries.map(|it| it.manager().to_owned()).collect()
}

#[test]
fn renamed_and_reparented_resources_move_in_a_state_that_the_official_provider_opens() {
    const BEFORE: &str = r#"
        import os
        config = pulumi.Config()
        app = App("shop")
        cluster = k8s.Provider("shop-cluster", namespace=os.environ["NAMESPACE"],
            kubeconfig=pulumi.Output.secret(open(os.environ["KUBECONFIG"]).read()), opts=Options(parent=app))
        login = k8s.core.v1.Secret("shop-login", string_data={"password": config.require_secret("password")},
            opts=Options(parent=app, provider=cluster))
        k8s.core.v1.ConfigMap("shop-kept", metadata={"name": "kept"}, data={"login": login.metadata.name},
            opts=Options(parent=app, provider=cluster, protect=True))
        k8s.helm.v4.Chart("shop", chart="./shop", values={"greeting": "hi"})
        k8s.helm.v3.Release("release", name="blog", chart="./shop", values={"replicas": 0})
        k8s.core.v1.ConfigMap("loose", data={"a": "1"})
        k8s.core.v1.Service("door", metadata={"name": "door", "annotations": {"pulumi.com/skipAwait": "true"}},
            spec={"type": "NodePort", "ports": [{"port": 80, "node_port": 30017}]})
    "#;
    let mut shop = Shop::new(BEFORE).in_its_namespace();
    shop.stack.set_secret("password", CANARY);
    // The official provider's Chart has no hook steps.
    shop.stack.set_config("kubernetes:runHelmHooks", "false");
    shop.stack.up();
    let (uids, state) = (shop.uids(), shop.stack.export());
    assert!(uids.keys().any(|it| it.starts_with("Pod ")), "{uids:?}");

    for (old, new) in [
        (
            r#"App("shop")"#,
            r#"App("store", Options(parent=App("all")))"#,
        ),
        (r#""shop-"#, r#""store-"#),
        (r#"Chart("shop""#, r#"Chart("site", name="shop""#),
        (r#"Release("release""#, r#"Release("blog""#),
        (r#""loose", "#, r#""tight", opts=Options(parent=app), "#),
        (r#"Service("door""#, r#"Service("gate""#),
    ] {
        shop.stack.edit("__main__.py", old, new);
    }
    let shown = shop.run_move(&[]);
    let kept = format!("ConfigMap {}/kept", shop.namespace.name);
    assert_says(&shown, &[&kept, "Release", "--write", "aliases: [\"urn:"]);
    assert!(!shown.contains("still deletes"), "{shown}");

    // Nothing proves that "tight" is "loose".
    assert_says(&shown, &["only look alike", r#"from "loose" to "tight""#]);
    let unsure = shop.move_command(&["--write"]).output().unwrap();
    assert!(!unsure.status.success());
    assert_says(String::from_utf8_lossy(&unsure.stderr), &["--lookalikes"]);
    assert_eq!(shop.stack.export(), state);

    let mut write = shop.move_command(&["--write", "--lookalikes=move", "--stack", "dev"]);
    let said = output(write.env("PULUMI_OPTION_SHOW_SECRETS", "true"));
    let backup = said.lines().find(|it| it.ends_with(".json")).unwrap();
    let backup = fs::read_to_string(backup.trim()).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&backup).unwrap(), state);
    let everything = shop.stack.home().parent().unwrap().to_owned();
    for form in plugin_support::secret::forms(CANARY) {
        assert!(!said.contains(&form), "{said}");
        for folder in ["home/kubernetes-moves", "backend", "project"] {
            let leaks = files_holding(&everything.join(folder), &form);
            assert_eq!(leaks, Vec::<PathBuf>::new());
        }
    }
    shop.stack.expect_no_changes();
    assert_says(shop.run_move(&["--write"]), &["nothing to move"]);

    shop.stack.use_plugin(Which::Oracle);
    shop.stack.expect_no_changes();
    shop.stack.use_plugin(Which::Ours);
    assert_eq!(shop.stack.up().changes(), [""; 0]);
    assert_eq!(shop.uids(), uids);

    shop.stack.import_state(&backup);
    shop.set_program(BEFORE);
    shop.stack.expect_no_changes();
}

#[test]
fn the_printed_aliases_move_a_chart_and_a_taken_name_says_whose_it_is() {
    const PROGRAM: &str = r#"
        k8s.helm.v4.Chart("chart", name="shop", chart="./shop", opts=Options())
        k8s.core.v1.ConfigMap("a", metadata={"name": "settings"})
    "#;
    let shop = Shop::new(PROGRAM).in_its_namespace();
    let stack = &shop.stack;
    stack.up();
    let uids = shop.uids();

    let twin = r#"k8s.core.v1.ConfigMap("b", metadata={"name": "settings"})"#;
    shop.set_program(&format!("{}\n{twin}", testbed::dedent(PROGRAM)));
    let alias = format!("aliases: [{}]", stack.resource("a")["urn"]);
    let refused = stack.up_fails().errors().concat();
    let parts = ["pulumi-resource-kubernetes move", &alias, "two resources"];
    assert_says(refused, &parts);
    assert_says(shop.run_move(&["--write"]), &["nothing to move"]);

    shop.set_program(&PROGRAM.replace(r#""chart""#, r#""site""#));
    let shown = shop.run_move(&[]);
    let lines = shown.lines().map(str::trim);
    let aliases = Vec::from_iter(lines.filter(|it| it.starts_with("aliases: ")));
    assert_eq!(aliases.len(), 1, "{shown}");
    let option = format!("Options({})", aliases[0].replacen(": ", "=", 1));
    stack.edit("__main__.py", "Options()", &option);
    assert_eq!(stack.up().changes(), [""; 0]);

    // The Chart's hook steps move in the state too.
    shop.set_program(&PROGRAM.replace(r#""chart""#, r#""front""#));
    assert_says(shop.run_move(&["--write"]), &["shop-pulumi-hooks"]);
    stack.expect_no_changes();
    assert_eq!(shop.uids(), uids);
}

/// The state changes only in the import, so the command is killed on each side of that and in it.
#[test]
fn a_move_that_is_killed_or_overtaken_loses_nothing_under_the_oldest_cli() {
    const PROGRAM: &str = r#"
        k8s.core.v1.ConfigMap("old-a", metadata={"name": "a"}, opts=Options(protect=True))
        k8s.core.v1.ConfigMap("old-b", metadata={"name": "b"}, opts=Options(protect=True))
    "#;
    let mut shop = Shop::new(PROGRAM);
    shop.stack.use_cli(Cli::V3_125);
    let shop = shop.in_its_namespace();
    let stack = &shop.stack;
    stack.up();
    let resources = stack.resources();

    shop.set_program(&format!(
        "{}\nraise Exception('oops')",
        testbed::dedent(PROGRAM)
    ));
    stack.edit("__main__.py", "old-", "new-");
    let broken = shop.move_command(&["--write"]).output().unwrap();
    assert!(!broken.status.success());
    assert_says(String::from_utf8_lossy(&broken.stderr), &["oops"]);
    stack.edit("__main__.py", "raise Exception('oops')", "");

    // Runs the command with a CLI that does `instead` for one subcommand.
    let folder = tempfile::tempdir().unwrap();
    let interfering = |subcommand: &str, instead: &str| -> Output {
        let body = format!(
            "real='{}'\ncase \"$*\" in '{subcommand}'*) {instead}; exit;; esac\nexec \"$real\" \"$@\"",
            tools::pulumi(Cli::V3_125).display()
        );
        script(&folder.path().join("pulumi"), &body);
        let path = format!("{}:/usr/bin:/bin", folder.path().display());
        let mut command = shop.move_command(&["--write"]);
        command.env("PATH", path).output().unwrap()
    };
    for instead in [
        "kill -9 $PPID",
        r#"head -c 900 | "$real" "$@"; kill -9 $PPID"#,
    ] {
        assert_eq!(interfering("stack import", instead).status.code(), None);
        assert_eq!(stack.resources(), resources);
    }

    let unprotect = r#""$real" "$@"; "$real" state unprotect --all --yes >&2"#;
    let overtaken = interfering("preview", unprotect);
    assert_says(
        String::from_utf8_lossy(&overtaken.stderr),
        &["state changed"],
    );
    assert_eq!(stack.resource("old-a")["protect"], Value::Null);

    let killed = interfering("stack import", r#""$real" "$@"; kill -9 $PPID"#);
    assert_eq!(killed.status.code(), None);
    stack.expect_no_changes();
}

#[test]
fn a_release_becomes_a_chart_and_a_release_again_with_no_conflict_afterwards() {
    const RELEASE: &str = r#"k8s.helm.v3.Release("shop", name="shop", chart="./shop", values={})"#;
    const CHART: &str = r#"k8s.helm.v4.Chart("shop", chart="./shop", values={})"#;
    const TAKE_OVER: &str = "PULUMI_K8S_TAKE_OVER_FIELDS_FROM";
    let mut shop = Shop::new(RELEASE).in_its_namespace();
    let (group, crd) = coupons();
    shop.stack.write("shop/crds/coupons.yaml", crd);
    shop.stack
        .write("shop/templates/coupon.yaml", coupon(&group));
    let coupon = |shop: &Shop| {
        let coupon = shop.namespace.get(&format!("{group}/v1"), "Coupon", "free");
        coupon.unwrap().uid().to_owned()
    };
    shop.stack.use_plugin(Which::Oracle);
    shop.stack.up();
    shop.stack.use_plugin(Which::Ours);
    let before = (shop.uids(), coupon(&shop));
    let become_chart = |shop: &mut Shop| {
        shop.set_program(CHART);
        shop.stack.set_env(TAKE_OVER, "helm");
        shop.stack.up();
        shop.stack.set_env(TAKE_OVER, "");
        shop.stack.expect_no_changes();
        assert_eq!(shop.helm(tools::helm(), &["list", "--all", "--short"]), "");
    };

    shop.set_program(CHART);
    let advice = format!("{TAKE_OVER}=helm pulumi up");
    assert_says(shop.run_move(&[]), &[&advice]);
    shop.stack.up_fails().assert_mentions(&advice);
    become_chart(&mut shop);
    assert_eq!((shop.uids(), coupon(&shop)), before);

    shop.set_program(RELEASE);
    assert_says(shop.run_move(&[]), &["takeOwnership"]);
    shop.stack.up_fails().assert_mentions("takeOwnership");
    shop.set_program(&RELEASE.replace("values", "take_ownership=True, values"));
    shop.stack.up();
    shop.stack.expect_no_changes();
    assert_eq!((shop.uids(), coupon(&shop)), before);
    // Helm 4 applies on the server, where any manager that was left would conflict.
    let upgrade = [
        "upgrade",
        "shop",
        "./shop",
        "--set=optional=helm",
        "--server-side=true",
    ];
    shop.helm(tools::helm4(), &upgrade);

    become_chart(&mut shop);
    assert_eq!((shop.uids(), coupon(&shop)), before);
    shop.set_program(&CHART.replace("{}", r#"{"replicas": 2}"#));
    assert_eq!(shop.stack.up().changes().len(), 1);
    let managers = shop.managers("apps/v1", "Deployment", "shop");
    assert!(!managers.iter().any(|it| it == "helm"), "{managers:?}");
}

#[test]
fn a_create_takes_nothing_from_a_release_that_keeps_it() {
    const RELEASE: &str = r#"k8s.helm.v3.Release("site", name="shop", chart="./shop", values={"replicas": 0}, opts=Options(depends_on=first))"#;
    const MAP: &str = r#"k8s.core.v1.ConfigMap("twin", metadata={"name": "extra"}, data={"a": "twin"}, opts=Options(depends_on=first))"#;
    const EXTRA: &str = "shop/templates/extra.yaml";
    let mut shop = Shop::new(&format!("first = []\n{RELEASE}")).in_its_namespace();
    let extra = map("extra", json!({"a": "chart"}));
    shop.stack.write(EXTRA, extra.to_string());
    shop.stack
        .set_env("PULUMI_K8S_TAKE_OVER_FIELDS_FROM", "helm");
    shop.stack.up();
    let live = || shop.namespace.get("v1", "ConfigMap", "extra").unwrap();
    let before = live();

    let upgraded = RELEASE.replace("values", r#"description="new", values"#);
    for (first, second) in [
        (RELEASE, MAP),
        (&upgraded, MAP),
        (MAP, RELEASE),
        (MAP, &upgraded),
    ] {
        shop.set_program(&format!("first = []\nfirst = [{first}]\n{second}"));
        let refused = shop.stack.pulumi(&["up", "--yes"]).failure();
        refused.assert_mentions("two resources declare one object");
        assert_eq!(live(), before);
    }

    // With no preview, the create waits for a Release that is declared after it.
    shop.set_program(&format!("first = []\n{MAP}\n{upgraded}"));
    let refused = shop.stack.up_fails();
    refused.assert_mentions("two resources declare one object");
    assert_eq!(live(), before);

    // The object may move out of a Release that stays.
    let upgraded = upgraded.replace("new", "newer");
    shop.set_program(&format!("first = []\nfirst = [{MAP}]\n{upgraded}"));
    fs::remove_file(shop.stack.dir().join(EXTRA)).unwrap();
    shop.stack.pulumi(&["up", "--yes"]).success();
    assert_eq!(live().uid(), before.uid());
    assert_eq!(live()["data"]["a"], "twin");
}

#[test]
fn objects_move_to_another_stack_with_their_field_managers() {
    const PROGRAM: &str = r#"
        if pulumi.get_stack() == "dev":
            app = App("app")
            k8s.helm.v4.Chart("shop", chart="./shop", opts=Options(parent=app))
            k8s.helm.v3.Release("blog", name="blog", chart="./shop", opts=Options(parent=app))
            k8s.core.v1.Secret("login", string_data={"a": "1"}, metadata={"labels": {"old": "1"}}, opts=Options(parent=app))
            k8s.core.v1.ServiceAccountPatch("mark", metadata={"name": "shared", "labels": {"old": "1"}}, opts=Options(parent=app))
    "#;
    let shop = Shop::new(PROGRAM).in_its_namespace();
    let stack = &shop.stack;
    let shared =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "shared"}});
    shop.namespace.create(shared);
    stack.up();
    let uids = shop.uids();
    let patchers = shop.managers("v1", "ServiceAccount", "shared");
    let app = stack.resource("app")["urn"].take();

    stack.pulumi(&["stack", "init", "other"]).success();
    stack.set_config("kubernetes:namespace", &shop.namespace.name);
    let between = [
        "--source=dev",
        "--dest=other",
        "--yes",
        app.as_str().unwrap(),
    ];
    stack
        .pulumi(&[&["state", "move"], &between[..]].concat())
        .success();
    stack.edit("__main__.py", r#""dev""#, r#""other""#);
    stack.expect_no_changes();
    let source = stack.pulumi(&["up", "--yes", "--skip-preview", "--stack=dev"]);
    assert_eq!(source.success().changes(), [""; 0]);

    stack.edit("__main__.py", r#"{"old": "1"}"#, r#"{"new": "1"}"#);
    assert_eq!(stack.up().changes(), ["update login", "update mark"]);
    let login = stack.resource("login")["outputs"]["metadata"].take();
    let shared = shop
        .namespace
        .get("v1", "ServiceAccount", "shared")
        .unwrap();
    for metadata in [&login, &shared["metadata"]] {
        assert_eq!(metadata["labels"], json!({"new": "1"}));
    }
    assert_eq!(managers(&shared), patchers);
    assert_eq!(shop.uids(), uids);
}

#[test]
fn a_create_takes_an_object_only_from_a_tool_that_is_named() {
    let site = Site::with(tools::helm(), json!({"takeOverFieldsFrom": "Terraform"}));
    let theirs = |name: &str| map(name, json!({"a": "theirs", "b": "theirs"}));
    let ours = |name: &str| map(name, json!({"a": "ours"}));
    let made = site.namespace.apply("Terraform", theirs("named"));
    site.namespace.apply("script", theirs("other"));
    let added = map("named", json!({"c": "added"}));
    site.namespace.apply("operator", added);

    let mut resource = site.plugin.object("first", &ours("named"));
    resource.preview(&ours("named")).unwrap();
    assert_eq!(site.data_of("named").unwrap()["a"], "theirs");
    let refused = site
        .plugin
        .object("second", &ours("named"))
        .up(&ours("named"));
    assert_says(refusal(refused), &["resource \"first\"", "two resources"]);
    resource.up(&ours("named")).unwrap();
    let live = site.namespace.get("v1", "ConfigMap", "named").unwrap();
    assert_eq!(live["data"], json!({"a": "ours", "c": "added"}));
    assert_eq!(live.uid(), made.uid());
    assert!(!managers(&live).contains(&"Terraform".to_owned()));
    assert_says(site.said(), &["takes it over from \"Terraform\""]);

    let mut resource = site.plugin.object("other", &ours("other"));
    assert_says(refusal(resource.up(&ours("other"))), &["already exists"]);
    let mut annotated = ours("other");
    annotated["metadata"]["annotations"] = json!({"pulumi.com/takeOverFieldsFrom": "script"});
    resource.up(&annotated).unwrap();
    assert_eq!(site.data_of("other"), Some(json!({"a": "ours"})));
}
