//! What a provider for a real cloud needs, shown on `examples/cloud.rs`.

#[allow(dead_code)]
#[path = "../examples/cloud.rs"]
mod cloud;

use std::time::Duration;

use pulumi_provider::prelude::*;
use pulumi_provider::testing::{Harness, Op};
use pulumi_provider::{
    Autonaming, CheckRequest, ConfigureRequest, DiffRequest, GetSchemaRequest, Mixed, Provider, Urn,
};
use serde_json::json;
use testbed::{Stack, block_on};

const DISK: &str = "cloud:index:Disk";
const TOKEN: &str = "valid-7f3a9";

fn package() -> Package {
    cloud::package().environment(&[("CLOUD_TOKEN", TOKEN)])
}

fn harness(token: &str) -> Harness<Package> {
    Harness::new(package(), token).unwrap()
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, text: &str) {
    let error = outcome.err().expect("an error").to_string();
    assert!(error.contains(text), "{error}");
}

fn schema(provider: impl Provider) -> Result<serde_json::Value> {
    let text = block_on(provider.get_schema(&Context::detached(), Default::default()))?;
    Ok(serde_json::from_str(&text)?)
}

#[test]
fn all_calls_share_one_client() -> Result<()> {
    let mut disk = harness(DISK);
    disk.up(properties! { "name": "a" })?;
    disk.up(properties! { "name": "b" })?;
    assert_eq!(disk.id(), Some("disk-2"));
    Ok(())
}

#[test]
fn a_failed_login_is_reported_without_the_token() {
    let package = cloud::package().environment(&[("CLOUD_TOKEN", "expired-7f3a9")]);
    assert_fails(Harness::new(package, DISK), "refused the token [secret]");
}

#[test]
fn an_unknown_setting_makes_no_client() -> Result<()> {
    let config = properties! { "token": Value::Unknown };
    let region = Harness::configured(package(), "cloud:index:getRegion", config)?;
    assert_fails(region.invoke(Map::new()), "configuration is unknown");
    assert_fails(Context::detached().client::<u8>(), "add `.client::<u8>()`");
    Ok(())
}

#[test]
fn a_setting_comes_from_the_stack_then_a_variable_then_its_default() -> Result<()> {
    for (config, variable, size) in [
        (properties! { "diskSize": "30" }, "20", 30),
        (Map::new(), "20", 20),
        (Map::new(), "", 10),
    ] {
        let variables = [("CLOUD_KEY", TOKEN), ("CLOUD_DISK_SIZE", variable)];
        let mut disk = Harness::configured(cloud::package().environment(&variables), DISK, config)?;
        disk.up(Map::new())?;
        assert_eq!(disk.outputs()["sizeGb"], size.into());
    }
    assert_fails(
        Harness::new(cloud::package().environment(&[]), DISK),
        "`pulumi config set cloud:token` or the variable CLOUD_TOKEN",
    );
    Ok(())
}

#[test]
fn the_harness_changes_configuration_and_runs_functions() -> Result<()> {
    let mut region = harness("cloud:index:getRegion");
    assert_eq!(region.reconfigure(Map::new())?, Op::Same);
    assert_eq!(
        region.reconfigure(properties! { "token": "valid-2" })?,
        Op::Update
    );
    assert_eq!(
        region.reconfigure(properties! { "region": "south" })?,
        Op::Replace
    );
    assert_eq!(region.invoke(Map::new())?, properties! { "name": "south" });
    assert_fails(
        region.invoke(properties! { "zone": 1 }),
        "zone: there is no such",
    );
    assert_fails(
        region.reconfigure(properties! { "diskSize": "big" }),
        "diskSize: expected",
    );
    Ok(())
}

#[test]
fn equal_if_and_the_custom_diff_decide_what_happens() -> Result<()> {
    let readers = |readers: Value| properties! { "access": { "readers": readers, "key": "k" } };
    let mut first = properties! { "name": "data", "sizeGb": 20 };
    first.extend(readers(["a", "b"].into()));
    let mut disk = harness(DISK);
    disk.up(first.clone())?;
    for (change, op) in [
        (properties! { "name": "DATA" }, Op::Same),
        (properties! { "name": "other" }, Op::Replace),
        (properties! { "name": Value::Unknown }, Op::Replace),
        (properties! { "name": Value::secret("DATA") }, Op::Update),
        (readers(["b", "a"].into()), Op::Same),
        (readers(["b"].into()), Op::Update),
        (readers(Value::Null), Op::Update),
        (properties! { "note": "hello" }, Op::Same),
        (properties! { "sizeGb": 30 }, Op::Update),
        (properties! { "sizeGb": 5 }, Op::Replace),
    ] {
        let mut inputs = first.clone();
        inputs.extend(change.clone());
        assert_eq!(disk.preview(inputs)?.0, op, "{change:?}");
    }
    Ok(())
}

#[test]
fn a_diff_can_ask_for_an_update_when_no_input_changed() -> Result<()> {
    let inputs = properties! { "name": "data", "sizeGb": 20 };
    let outputs = properties! { "url": "u", "healthy": false };
    let mut disk = harness(DISK).with_state("disk-9", inputs.clone(), outputs);
    assert_eq!(disk.up(inputs)?, Op::Update);
    assert_eq!(disk.outputs()["healthy"], true.into());
    Ok(())
}

#[test]
fn prepare_sees_old_inputs_refuses_and_keeps_secrets() -> Result<()> {
    let mut disk = harness(DISK);
    disk.up(properties! { "sizeGb": 20 })?;
    assert_eq!(disk.up(Map::new())?, Op::Same);
    assert_fails(
        disk.up(properties! { "sizeGb": 0 }),
        "sizeGb: a disk cannot be empty",
    );
    disk.up(properties! { "access": {} })?;
    assert_eq!(
        disk.outputs()["access"],
        Value::secret(properties! { "key": TOKEN })
    );
    Ok(())
}

#[test]
fn a_generated_name_lasts_until_a_replacement() -> Result<()> {
    let mut disk = harness(DISK);
    disk.up(properties! { "sizeGb": 20 })?;
    let name = disk.outputs()["name"].clone();
    assert_eq!(name, "tes_0000000".into());
    let mut disk = disk.with_autonaming(Autonaming::Propose("proposed".into()));
    assert_eq!(disk.up(properties! { "sizeGb": 30 })?, Op::Update);
    assert_eq!(disk.outputs()["name"], name);
    assert_eq!(disk.up(properties! { "sizeGb": 5 })?, Op::Replace);
    assert_eq!(disk.outputs()["name"], "proposed".into());
    Ok(())
}

#[test]
fn a_policy_that_cannot_be_followed_is_refused() {
    for (policy, reason) in [
        (Autonaming::Disable, "name: autonaming is disabled"),
        (
            Autonaming::Propose("far-too-long".into()),
            "longer than 11 bytes",
        ),
        (Autonaming::Enforce("a.b".into()), "does not suit"),
    ] {
        let mut disk = harness(DISK).with_autonaming(policy);
        assert_fails(disk.up(Map::new()), reason);
        assert_eq!(
            disk.up(properties! { "name": "given" }).unwrap(),
            Op::Create
        );
    }
}

#[tokio::test]
async fn a_replacement_deletes_first_only_if_it_keeps_a_given_name() -> Result<()> {
    let package = package();
    let cx = Context::detached();
    package.configure(&cx, ConfigureRequest::default()).await?;
    let urn = Urn::new("s", "p", DISK, "disk");
    let olds = properties! { "name": "data", "sizeGb": 20 };
    for (name, deletes_first) in [
        ("data".into(), true),
        ("other".into(), false),
        (Value::Null, false),
    ] {
        let check = CheckRequest {
            urn: urn.clone(),
            olds: olds.clone(),
            news: properties! { "name": name, "sizeGb": 5 },
            ..Default::default()
        };
        let request = DiffRequest {
            urn: urn.clone(),
            old_inputs: olds.clone(),
            old_outputs: properties! { "url": "u", "healthy": true },
            news: package.check(&cx, check).await?.inputs,
            ..Default::default()
        };
        let diff = package.diff(&cx, request).await?;
        assert!(diff.is_replacement());
        assert_eq!(diff.delete_before_replace, deletes_first);
    }
    Ok(())
}

#[test]
fn the_schema_has_aliases_metadata_and_optional_names() -> Result<()> {
    let schema = schema(package())?;
    let disk = &schema["resources"][DISK];
    let aliases = json!([{"type": "cloud:index:Volume"}, {"type": "cloud:storage:Drive"}]);
    assert_eq!(disk["aliases"], aliases);
    assert_eq!(disk["requiredInputs"], json!([]));
    assert_eq!(disk["required"], json!(["healthy", "name", "url"]));
    assert_eq!(schema["config"]["defaults"], json!([]));
    assert_eq!(
        schema["config"]["variables"]["diskSize"].get("default"),
        None
    );
    assert_eq!(schema["config"]["variables"]["token"]["secret"], true);
    assert_eq!(schema["publisher"], "Acme");
    assert_eq!(schema["keywords"], json!(["category/cloud"]));
    assert_eq!(schema["language"]["python"]["packageName"], "acme_cloud");
    assert_eq!(schema["language"]["python"]["respectSchemaVersion"], true);
    Ok(())
}

#[test]
fn the_harness_builds_a_component_and_calls_its_method() -> Result<()> {
    let mut share = harness("cloud:index:Share");
    let inputs = properties! { "sizeGb": 5, "password": "hunter2" };
    let children = share.construct(inputs.clone(), |_| Ok(properties! { "url": "disk://x" }))?;
    assert_eq!(children.len(), 1);
    assert_eq!(children[0].name, "test-data");
    assert_eq!(children[0].inputs, properties! { "sizeGb": 5 });
    let folder = properties! { "folder": "/mnt" };
    let mount = share.call_method("getMount", folder.clone())?;
    assert_eq!(
        mount["command"],
        Value::secret("mount disk://x /mnt hunter2")
    );
    assert_fails(
        share.call_method("getMount", Map::new()),
        "folder: this property is required",
    );

    share.construct(inputs, |_| Ok(properties! { "url": Value::Unknown }))?;
    assert!(share.call_method("getMount", folder)?["command"].is_unknown());
    Ok(())
}

#[test]
fn both_halves_of_a_mixed_package_cannot_define_one_token() {
    let mixed = Mixed::new(package(), cloud::Catalog(vec![DISK.into()]));
    assert_fails(schema(mixed), "both define cloud:index:Disk");
}

#[test]
fn a_mixed_package_has_the_build_and_the_required_settings_of_its_untyped_half() -> Result<()> {
    #[derive(Properties)]
    struct Account {
        account: String,
    }

    struct Zoned;

    impl Provider for Zoned {
        fn name(&self) -> &str {
            "cloud"
        }

        fn version(&self) -> &str {
            "1.0.0"
        }

        fn build(&self) -> Option<&str> {
            Some("0.3.0")
        }

        async fn get_schema(&self, _: &Context, _: GetSchemaRequest) -> Result<String> {
            let zone = json!({"zone": {"type": "string"}});
            let schema = json!({
                "config": {"variables": zone, "defaults": ["zone"]},
                "provider": {"inputProperties": zone, "requiredInputs": ["zone"]},
            });
            Ok(schema.to_string())
        }
    }

    let mixed = Mixed::new(Package::new("cloud", "1.0.0").config::<Account>(), Zoned);
    assert_eq!(mixed.build(), Some("0.3.0"));
    let schema = schema(mixed)?;
    let required = json!(["account", "zone"]);
    assert_eq!(schema["config"]["defaults"], required);
    assert_eq!(schema["provider"]["requiredInputs"], required);
    assert_eq!(schema["config"]["variables"]["zone"]["type"], "string");
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn polling_backs_off_and_shows_each_new_reason() -> Result<()> {
    let cx = Context::detached();
    let start = tokio::time::Instant::now();
    let mut looks = 0;
    let look = || {
        looks += 1;
        let progress = match looks {
            1..=2 => Progress::Waiting("queued".into()),
            3..=8 => Progress::Waiting("starting".into()),
            _ => Progress::Done(start.elapsed()),
        };
        async { Ok(progress) }
    };
    let pauses = 100 + 200 + 400 + 800 + 1600 + 3200 + 5000 + 5000;
    assert_eq!(cx.poll(look).await?, Duration::from_millis(pauses));
    let shown: Vec<_> = cx.logs().into_iter().map(|log| log.message).collect();
    assert_eq!(shown, ["queued", "starting"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn polling_stops_when_cancelled() {
    let cx = Context::detached();
    let waiting = cx.poll(|| async {
        cx.cancel();
        Ok(Progress::<()>::Waiting("starting".into()))
    });
    assert_fails(waiting.await, "stopped waiting: starting");
    let hanging = cx.poll(std::future::pending::<Result<Progress<()>>>);
    assert_fails(hanging.await, "stopped waiting");
}

const BEFORE_THE_RENAME: &str = r#"
    import pulumi
    pulumi.CustomResource("cloud:index:Volume", "old", {"sizeGb": 20})
"#;

const AFTER_THE_RENAME: &str = r#"
    import pulumi
    import acme_cloud as cloud

    cloud.Disk("old")
    share = cloud.Share("s", size_gb=5, password="hunter2")
    pulumi.export("mount", share.get_mount(folder="/mnt").command)
    pulumi.export("region", cloud.catalog.Queue("jobs").region)
"#;

#[test]
fn it_runs_under_the_cli() {
    let mut stack = Stack::python("/dev/null", BEFORE_THE_RENAME)
        .without_plugin()
        .with_env("CLOUD_TOKEN", TOKEN);
    let program = testbed::built("examples/cloud");
    stack.link_plugin("cloud", "1.0.0", &program);
    stack.up();
    let before = stack.resource("old");

    stack.write(
        "schema.json",
        stack
            .command(&program)
            .arg("schema")
            .output()
            .unwrap()
            .stdout,
    );
    stack.add_python_sdk("schema.json");
    stack.set_program(AFTER_THE_RENAME);
    stack
        .pulumi(&[
            "config",
            "set",
            "--path",
            "pulumi:autonaming.mode",
            "verbatim",
        ])
        .success();
    stack.preview();
    stack.up();

    let after = stack.resource("old");
    assert_eq!(after["type"], DISK);
    assert_eq!(after["outputs"], before["outputs"]);
    let outputs = stack.outputs();
    assert_eq!(outputs["mount"], "mount disk://north/s-data /mnt hunter2");
    assert_eq!(outputs["region"], "north");
    assert!(!stack.export().to_string().contains("hunter2"));
    let decrypted = stack.pulumi(&["stack", "export", "--show-secrets"]);
    assert!(!decrypted.success().mentions(TOKEN));
}
