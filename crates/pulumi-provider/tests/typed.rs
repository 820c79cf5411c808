//! The typed layer, on a small provider of in-memory records.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use pulumi_provider::prelude::*;
use pulumi_provider::testing::{Harness, Op};
use pulumi_provider::*;
use serde_json::json;

static RECORDS: Mutex<BTreeMap<String, u32>> = Mutex::new(BTreeMap::new());

#[derive(Properties)]
struct Settings {
    #[pulumi(replace_on_change, default = "eu")]
    region: String,
    retries: Option<u8>,
    token: Option<Secret<String>>,
    firewall: Option<Rule>,
}

/// How fast it is.
#[derive(Enum)]
enum Tier {
    /// Cheap.
    ColdStorage,
    Hot,
}

#[derive(Properties)]
struct Rule {
    #[pulumi(default = 80)]
    port: u16,
    #[pulumi(replace_on_change)]
    zone: Option<String>,
    key: Option<Secret<String>>,
    fallback: Option<Box<Rule>>,
}

/// A record.
#[derive(Properties)]
struct Record {
    /// What it is called.
    #[pulumi(replace_on_change)]
    name: String,
    #[pulumi(default = 1)]
    size: u32,
    note: Option<String>,
    tier: Option<Tier>,
    rules: Option<Vec<Rule>>,
    extra: Option<Map>,
    body: Option<Asset>,
}

#[derive(Properties)]
struct Saved {
    summary: String,
    double_size: u32,
}

impl Record {
    fn saved(&self, cx: &Context) -> Result<Saved> {
        let Settings { region, token, .. } = cx.config()?;
        let note = self.note.as_ref().or(token.as_ref().map(Secret::expose));
        Ok(Saved {
            summary: format!("{region}/{}", note.map_or("", |it| it)),
            double_size: self.size * 2,
        })
    }
}

impl Resource for Record {
    type Outputs = Saved;
    const STATE_VERSION: u32 = 1;

    async fn create(&self, cx: &Context) -> Result<(String, Saved)> {
        RECORDS.lock().unwrap().insert(self.name.clone(), self.size);
        match self.name.as_str() {
            "flaky" => Err(Self::incomplete(
                "flaky",
                &self.saved(cx)?,
                "it is not ready",
            )),
            "slow" => {
                cx.cancelled().await;
                Err(Self::incomplete("slow", &self.saved(cx)?, "gave up"))
            }
            _ => Ok((self.name.clone(), self.saved(cx)?)),
        }
    }

    async fn update(&self, cx: &Context, old: State<Self>) -> Result<Saved> {
        RECORDS.lock().unwrap().insert(old.id, self.size);
        self.saved(cx)
    }

    async fn delete(_: &Context, old: State<Self>) -> Result<()> {
        RECORDS
            .lock()
            .unwrap()
            .remove(&old.id)
            .map(drop)
            .ok_or_else(|| Error::new("it is gone"))
    }

    async fn read(_: &Context, mut old: State<Self>) -> Result<Option<State<Self>>> {
        let Some(size) = stored(&old.id) else {
            return Ok(None);
        };
        old.inputs.size = size;
        Ok(Some(old))
    }

    async fn import(cx: &Context, id: String) -> Result<Option<State<Self>>> {
        let Some(size) = stored(&id) else {
            return Ok(None);
        };
        let inputs = Record {
            name: id.clone(),
            size,
            note: None,
            tier: None,
            rules: None,
            extra: None,
            body: None,
        };
        Ok(Some(State {
            id,
            outputs: inputs.saved(cx)?,
            inputs,
        }))
    }

    fn check(cx: &Context, plan: &RecordPlan) -> Vec<CheckFailure> {
        if plan.tier.known().flatten().is_some()
            && cx.config().is_ok_and(|it: Settings| it.region == "moon")
        {
            return vec![CheckFailure::new("tier", "this region has no tiers")];
        }
        plan.name
            .known()
            .filter(String::is_empty)
            .map(|_| CheckFailure::new("name", "give one"))
            .into_iter()
            .collect()
    }

    fn preview(_: &Context, plan: &RecordPlan) -> SavedPlan {
        SavedPlan {
            double_size: plan.size.if_known(|size| size * 2),
            ..Default::default()
        }
    }

    fn upgrade(_: u32, stored: &mut Map) -> Result<()> {
        let title = stored
            .remove("title")
            .ok_or_else(|| Error::new("upgraded twice"))?;
        stored.insert("name".into(), title);
        Ok(())
    }
}

#[derive(Properties)]
#[pulumi(module = "text")]
struct Quote {
    text: String,
}

#[derive(Properties)]
struct Quoted {
    quoted: String,
    length: usize,
}

impl Function for Quote {
    type Outputs = Quoted;

    async fn invoke(&self, _: &Context) -> Result<Quoted> {
        Ok(Quoted {
            quoted: format!("<{}>", self.text),
            length: self.text.len(),
        })
    }
}

const TOKEN: &str = "db:index:Record";

fn stored(name: &str) -> Option<u32> {
    RECORDS.lock().unwrap().get(name).copied()
}

fn package() -> Package {
    Package::new("pulumi-resource-db", "1.0.0")
        .config::<Settings>()
        .resource::<Record>()
        .function::<Quote>()
}

fn record() -> Harness<Package> {
    Harness::new(package(), TOKEN).unwrap()
}

fn urn() -> Urn {
    Urn::new("s", "p", TOKEN, "r")
}

fn rules(rule: Map) -> Map {
    properties! { "name": "a", "rules": [rule] }
}

#[test]
fn a_resource_lives_drifts_and_goes() -> Result<()> {
    let mut record = record().observe(|| (stored("a"), stored("b")));
    assert_eq!(
        record.up(properties! { "name": "a", "tier": "coldStorage" })?,
        Op::Create
    );
    assert_eq!(
        [&record.outputs()["summary"], &record.outputs()["size"]],
        [&"eu/".into(), &1.into()]
    );
    assert_eq!(
        record.up(properties! { "name": "a", "size": 4 })?,
        Op::Update
    );
    RECORDS.lock().unwrap().insert("a".into(), 9);
    record.refresh()?;
    assert_eq!(
        record.up(properties! { "name": "a", "size": 4 })?,
        Op::Update
    );
    assert_eq!(record.up(properties! { "name": "b" })?, Op::Replace);
    assert_eq!((stored("a"), stored("b")), (None, Some(1)));
    RECORDS.lock().unwrap().remove("b");
    record.refresh()?;
    assert_eq!(record.id(), None);
    Ok(())
}

#[test]
fn a_preview_takes_unknowns_and_predicts_what_it_can() -> Result<()> {
    let (_, outputs) = record()
        .preview(properties! { "name": Value::Unknown, "size": 3, "rules": [Value::Unknown] })?;
    assert_eq!(
        [&outputs["doubleSize"], &outputs["summary"]],
        [&6.into(), &Value::Unknown]
    );
    let (_, outputs) = record()
        .preview(properties! { "name": "unborn", "size": Value::secret(Value::Unknown) })?;
    assert_eq!(
        (&outputs["doubleSize"], stored("unborn")),
        (&Value::secret(Value::Unknown), None)
    );
    let error = record()
        .up(properties! { "name": "unborn", "note": Value::Unknown })
        .unwrap_err();
    assert_eq!(
        (error.message(), stored("unborn")),
        ("a value is unknown outside a preview", None)
    );
    Ok(())
}

#[test]
fn check_names_the_path_and_the_remedy() {
    for (inputs, expected) in [
        (properties! {}, "name: this property is required"),
        (properties! { "name": "" }, "name: give one"),
        (
            properties! { "name": Value::secret(7) },
            "name: expected a string, not a number",
        ),
        (
            properties! { "name": "a", "szie": 1 },
            "szie: there is no such property; did you mean `size`?",
        ),
        (
            properties! { "name": "a", "size": 1.5 },
            "size: expected a whole number from 0 to 4294967295",
        ),
        (
            properties! { "name": "a", "tier": "warm" },
            "tier: expected one of: coldStorage, hot",
        ),
        (
            properties! { "name": "a", "body": "x" },
            "body: expected an asset, not a string",
        ),
        (
            rules(properties! { "fallback": { "port": -1 } }),
            "rules[0].fallback.port: expected a whole number from 0 to 65535",
        ),
    ] {
        assert_eq!(record().preview(inputs).unwrap_err().message(), expected);
    }
}

#[tokio::test]
async fn diff_gives_the_narrowest_paths() {
    let body = |hash: &str, source| properties! { "body": Asset { hash: hash.into(), source } };
    let extra = |value: Value| properties! { "extra": value };
    let zone = || rules(properties! { "zone": "x" });
    for (old, new, expected) in [
        (
            rules(properties! { "port": 1 }),
            rules(properties! { "port": 2 }),
            "rules[0].port Update",
        ),
        (
            zone(),
            rules(properties! { "port": 80, "zone": "y" }),
            "rules[0].zone Update!",
        ),
        (zone(), properties! { "name": "a" }, "rules Delete!"),
        (
            zone(),
            properties! { "name": "a", "rules": Value::Unknown },
            "rules Update!",
        ),
        (
            extra(json!({"a.b": [1]}).into()),
            extra(json!({"a.b": [1, null]}).into()),
            "extra[\"a.b\"][1] Add",
        ),
        (
            extra(Value::secret(json!({"k": 1}))),
            extra(Value::secret(json!({"j": 1}))),
            "extra Update",
        ),
        (
            properties! { "note": Value::secret("x") },
            properties! { "note": "x", "tier": Value::Null },
            "",
        ),
        (
            body("1", AssetSource::Omitted),
            body("1", AssetSource::Text("x".into())),
            "",
        ),
        (
            body("1", AssetSource::Omitted),
            body("2", AssetSource::Omitted),
            "body Update",
        ),
    ] {
        let [old_inputs, news] = [old, new].map(|side| {
            properties! { "size": 1, "__stateVersion": 1 }
                .into_iter()
                .chain(side)
                .collect::<Map>()
        });
        let request = DiffRequest {
            urn: urn(),
            old_outputs: old_inputs.clone(),
            old_inputs,
            news,
            ..Default::default()
        };
        let diff = package()
            .diff(&Context::detached(), request)
            .await
            .unwrap()
            .detailed_diff
            .unwrap();
        let line = |(path, it): (String, PropertyDiff)| {
            format!("{path} {:?}{}", it.kind, ["", "!"][it.replace as usize])
        };
        assert_eq!(
            diff.into_iter().map(line).collect::<Vec<_>>().join(", "),
            expected
        );
    }
}

#[test]
fn secrecy_follows_inputs_types_and_configuration() -> Result<()> {
    let mut record = record();
    let inputs = |note: Value| {
        properties! {
            "name": "hush",
            "note": note,
            "rules": [properties! { "key": "key-123" }],
        }
    };
    record.up(inputs("swordfish".into()))?;
    assert!(!record.outputs()["summary"].is_secret());
    assert!(
        record.outputs()["rules"].as_array().unwrap()[0]
            .get("key")
            .unwrap()
            .is_secret()
    );
    assert_eq!(record.up(inputs(Value::secret("swordfish")))?, Op::Update);
    assert_eq!(record.outputs()["summary"], Value::secret("eu/swordfish"));
    assert_eq!(
        [&record.outputs()["note"], &record.outputs()["doubleSize"]],
        [&Value::secret("swordfish"), &2.into()]
    );

    let mut record = Harness::configured(
        package(),
        TOKEN,
        properties! { "token": "t0ken", "retries": "3" },
    )?;
    record.up(properties! { "name": "configured" })?;
    assert_eq!(record.outputs()["summary"], Value::secret("eu/t0ken"));
    Ok(())
}

#[test]
fn whatever_becomes_secret_leaves_the_plain_outputs() -> Result<()> {
    let mut mixed = record();
    let inputs = |b: Value| {
        properties! {
            "name": "mixed",
            "extra": { "a": Value::secret("first"), "b": [b] },
        }
    };
    mixed.up(inputs("second".into()))?;
    assert_eq!(mixed.up(inputs(Value::secret("second")))?, Op::Update);
    assert_eq!(
        mixed.outputs()["extra"],
        inputs(Value::secret("second"))["extra"]
    );

    // As a version of the provider stored it in which `key` was a plain string.
    let inputs = properties! {
        "name": "retyped",
        "rules": [properties! { "key": "key-456" }],
        "__stateVersion": 1,
    };
    let outputs = inputs
        .clone()
        .into_iter()
        .chain(properties! { "summary": "", "doubleSize": 2 })
        .collect();
    RECORDS.lock().unwrap().insert("retyped".into(), 1);
    let mut retyped = record().with_state("retyped", inputs.clone(), outputs);
    assert_eq!(retyped.up(inputs)?, Op::Update);
    assert!(retyped.outputs()["rules"].contains_secret());
    Ok(())
}

#[test]
fn an_output_that_is_secret_in_the_preview_is_stored_as_one() -> Result<()> {
    let mut record = record();
    record.up(properties! { "name": "derived", "size": 4 })?;
    for size in [4, 5] {
        record.up(properties! { "name": "derived", "size": Value::secret(size) })?;
        assert_eq!(record.outputs()["doubleSize"], Value::secret(size * 2));
    }
    Ok(())
}

#[test]
fn check_sees_the_configuration() -> Result<()> {
    let mut record = Harness::configured(package(), TOKEN, properties! { "region": "moon" })?;
    let error = record
        .preview(properties! { "name": "a", "tier": "hot" })
        .unwrap_err();
    assert_eq!(error.message(), "tier: this region has no tiers");
    Ok(())
}

#[test]
fn a_partial_failure_is_stored_and_finished_by_an_update() -> Result<()> {
    let mut record = record();
    assert_eq!(
        record
            .up(properties! { "name": "flaky" })
            .unwrap_err()
            .message(),
        "it is not ready"
    );
    assert_eq!(
        (record.id(), &record.outputs()["name"]),
        (Some("flaky"), &"flaky".into())
    );
    record.refresh()?;
    assert_eq!(record.up(properties! { "name": "flaky" })?, Op::Update);
    assert_eq!(record.up(properties! { "name": "flaky" })?, Op::Same);
    Ok(())
}

#[tokio::test]
async fn a_timeout_cancels_the_call_and_keeps_what_exists() {
    let (inputs, timeout) = (
        properties! { "name": "slow" },
        Some(Duration::from_millis(1)),
    );
    let request = CreateRequest {
        urn: urn(),
        inputs,
        timeout,
        preview: false,
    };
    let error = package()
        .create(&Context::detached(), request)
        .await
        .unwrap_err();
    assert_eq!(
        error.as_partial().unwrap().reasons,
        ["timed out after 1ms: gave up"]
    );
}

#[test]
fn an_existing_resource_is_imported() -> Result<()> {
    RECORDS.lock().unwrap().insert("found".into(), 5);
    let mut record = record();
    assert_eq!(record.import("found")?["size"], 5.into());
    assert_eq!(
        record.up(properties! { "name": "found", "size": 5 })?,
        Op::Same
    );
    assert_eq!(
        record.import("lost").unwrap_err().message(),
        "lost does not exist"
    );
    Ok(())
}

#[test]
fn old_state_is_upgraded_once_and_newer_state_is_refused() -> Result<()> {
    RECORDS.lock().unwrap().insert("old".into(), 1);
    let outputs = properties! { "title": "old", "summary": "as it was", "doubleSize": 2 };
    let mut old = record().with_state("old", properties! { "title": "old" }, outputs);
    assert_eq!(old.up(properties! { "name": "old" })?, Op::Update);
    assert_eq!(
        [&old.outputs()["name"], &old.outputs()["summary"]],
        [&"old".into(), &"as it was".into()]
    );
    let state = properties! { "name": "new", "__stateVersion": 2 };
    let error = record()
        .with_state("new", state.clone(), state)
        .destroy()
        .unwrap_err();
    assert!(error.message().ends_with("upgrade the provider"), "{error}");
    Ok(())
}

#[tokio::test]
async fn configuration_is_checked_and_only_marked_fields_replace() {
    let (package, cx) = (package(), Context::detached());
    let news = properties! {
        "retries": "many",
        "token": "t",
        "firewall": r#"{"key": "k"}"#,
        "version": "1.0.0",
    };
    let checked = package
        .check_config(
            &cx,
            CheckRequest {
                news,
                ..Default::default()
            },
        )
        .await
        .unwrap();
    assert_eq!(
        ["token", "firewall", "retries"].map(|key| checked.inputs[key].is_secret()),
        [true, true, false]
    );
    assert!(
        checked.failures[0]
            .reason
            .ends_with("`pulumi config set db:retries`"),
        "{checked:?}"
    );
    for (news, replaces) in [
        (properties! { "region": "us" }, true),
        (
            properties! { "region": "eu", "retries": "2", "version": "1.1.0" },
            false,
        ),
    ] {
        let request = DiffRequest {
            old_inputs: properties! { "version": "1.0.0" },
            news,
            ..Default::default()
        };
        assert_eq!(
            package
                .diff_config(&cx, request)
                .await
                .unwrap()
                .is_replacement(),
            replaces
        );
    }
}

#[tokio::test]
async fn a_function_checks_its_arguments_and_keeps_secrets() {
    let (package, cx) = (package(), Context::detached());
    let call = |token: &str, args| {
        package.invoke(
            &cx,
            InvokeRequest {
                token: token.into(),
                args,
                preview: false,
            },
        )
    };
    let outputs = call(
        "db:text:quote",
        properties! { "text": Value::secret("abc") },
    )
    .await
    .unwrap()
    .outputs;
    assert_eq!(
        outputs,
        properties! { "quoted": Value::secret("<abc>"), "length": 3 }
    );
    assert_eq!(
        call("db:text:quote", Map::new()).await.unwrap().failures[0].property,
        "text"
    );
    assert!(
        call("db:text:other", Map::new())
            .await
            .unwrap_err()
            .message()
            .contains("has no function db:text:other")
    );
}

#[tokio::test]
async fn the_schema_comes_from_types_and_doc_comments() {
    let text = package()
        .get_schema(&Context::detached(), GetSchemaRequest::default())
        .await
        .unwrap();
    let schema: serde_json::Value = serde_json::from_str(&text).unwrap();
    let (record, types) = (&schema["resources"][TOKEN], &schema["types"]);
    assert_eq!(record["description"], "A record.");
    assert_eq!(record["requiredInputs"], json!(["name"]));
    assert_eq!(
        record["required"],
        json!(["doubleSize", "name", "size", "summary"])
    );
    let name = json!({
        "type": "string",
        "description": "What it is called.",
        "willReplaceOnChanges": true,
    });
    assert_eq!(record["inputProperties"]["name"], name);
    assert_eq!(
        record["inputProperties"]["size"],
        json!({"type": "integer", "default": 1})
    );
    assert_eq!(
        types["db:index:Rule"]["properties"]["fallback"],
        json!({"$ref": "#/types/db:index:Rule"})
    );
    let cold = json!({"name": "ColdStorage", "value": "coldStorage", "description": "Cheap."});
    assert_eq!(types["db:index:Tier"]["enum"][0], cold);
    assert_eq!(
        schema["config"]["variables"]["token"],
        json!({"type": "string", "secret": true})
    );
    assert_eq!(
        schema["functions"]["db:text:quote"]["outputs"]["required"],
        json!(["length", "quoted"])
    );
}
