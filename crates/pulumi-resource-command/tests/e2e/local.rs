//! Local commands: the small cases.

use std::fs;
use std::time::Duration;

use serde_json::json;
use testbed::{Op, secret, unknown};

use crate::{CANARY, create, plugin};

const COMMAND: &str = "command:local:Command";

#[test]
fn bad_inputs_and_endings_say_what_is_wrong() {
    let plugin = plugin();
    for (inputs, expected) in [
        (
            json!({"create": "true", "interpreter": ["/absent"]}),
            "starting the interpreter /absent",
        ),
        (
            json!({"create": "true", "assetPaths": ["[a"]}),
            "`[a` is not a valid glob",
        ),
        (
            json!({"create": "true", "logging": "loud"}),
            "expected one of: stdout, stderr, stdoutAndStderr, none",
        ),
        (
            json!({"create": "true", "environment": {"A": 1}}),
            "environment.A",
        ),
        (json!({"create": "kill -9 $$"}), "signal: 9"),
        (json!({"create": "yes", "logging": "none"}), "over 256 MiB"),
    ] {
        let error = create(&plugin, "local:Command", inputs).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn any_change_to_triggers_replaces_and_others_update() {
    let mut command = plugin().resource(COMMAND, "c");
    let inputs =
        |triggers| json!({"update": "true", "triggers": triggers, "environment": {"A": "1"}});
    command.up(&inputs(json!([{"a": 1}]))).unwrap();
    for (triggers, path) in [
        (json!([{"a": 2}]), "triggers[0].a"),
        (json!([{"a": 1}, 2]), "triggers[1]"),
        (json!([unknown()]), "triggers[0]"),
        (json!(null), "triggers"),
    ] {
        let change = command.preview(&inputs(triggers)).unwrap();
        assert_eq!((change.op, change.paths()), (Op::Replace, vec![path]));
        assert!(!change.diff.delete_before_replace);
    }
    let mut news = inputs(json!([{"a": 1}]));
    (news["version"], news["__defaults"]) = (json!("9"), json!([]));
    assert_eq!(command.preview(&news).unwrap().op, Op::Same);
    news["environment"]["A"] = unknown();
    let change = command.preview(&news).unwrap();
    assert_eq!(
        (change.op, change.paths(), &change.outputs["stdout"]),
        (Op::Update, vec!["environment.A"], &unknown())
    );
}

#[test]
fn secrets_are_found_however_they_reach_the_command() {
    let plugin = plugin();
    for inputs in [
        json!({"create": "echo $A", "environment": {"A": secret(CANARY)}}),
        json!({"create": "echo $A", "environment": secret(json!({"A": CANARY}))}),
        json!({"create": "tail -n 1", "stdin": secret(format!("first line\n{CANARY}\n"))}),
        json!({"create": secret(format!("echo '{CANARY}'"))}),
    ] {
        let plugin = crate::plugin();
        let stderr = if inputs["create"].is_string() {
            json!("")
        } else {
            secret("")
        };
        let outputs = create(&plugin, "local:Command", inputs).unwrap();
        assert_eq!(
            (&outputs["stdout"], &outputs["stderr"]),
            (&secret(CANARY), &stderr)
        );
        assert_eq!(plugin.statuses(), ["[secret]"]);
    }
    let short = json!({"create": "tail -n 1", "stdin": secret("user\npw12345\n")});
    assert_eq!(
        create(&plugin, "local:Command", short).unwrap()["stdout"],
        secret("pw12345")
    );
    let quiet = json!({"create": "echo done", "environment": {"A": secret(CANARY)}});
    assert_eq!(
        create(&plugin, "local:Command", quiet).unwrap()["stdout"],
        "done"
    );
}

#[test]
fn a_secret_stays_secret_when_the_next_run_repeats_it() {
    let mut command = plugin().resource(COMMAND, "c");
    command
        .up(&json!({"create": "echo $A", "environment": {"A": secret(CANARY)}}))
        .unwrap();
    let change = command
        .up(&json!({"update": "echo was $PULUMI_COMMAND_STDOUT"}))
        .unwrap();
    assert_eq!(change.outputs["stdout"], secret(format!("was {CANARY}")));
}

#[test]
fn an_input_that_becomes_secret_runs_nothing() {
    let beside = |value| json!({"create": "echo $A | tee -a runs", "environment": {"A": value, "B": secret("other")}});
    let inline = format!("echo {CANARY} | tee -a runs");
    for (plain, hidden) in [
        (beside(json!(CANARY)), beside(secret(CANARY))),
        (
            json!({"create": inline}),
            json!({"create": secret(&*inline)}),
        ),
    ] {
        let plugin = plugin();
        let mut command = plugin.resource(COMMAND, "c");
        command.up(&plain).unwrap();
        assert_eq!(
            command.up(&hidden).unwrap().outputs["stdout"],
            secret(CANARY)
        );
        assert_eq!(
            fs::read_to_string(plugin.dir().join("runs"))
                .unwrap()
                .lines()
                .count(),
            1
        );
    }
}

#[test]
fn output_too_long_for_a_variable_does_not_block_deletion() {
    let plugin = plugin();
    let mut command = plugin.resource(COMMAND, "c");
    command.up(&json!({"create": "yes | head -c 200000", "delete": "touch deleted", "logging": "none"})).unwrap();
    command.destroy().unwrap();
    assert!(plugin.dir().join("deleted").exists());
    assert!(plugin.warnings()[0].contains("PULUMI_COMMAND_STDOUT is not set"));
}

#[test]
fn unread_input_and_bytes_that_are_not_text_are_no_error() {
    let inputs = json!({"create": r"printf 'a\377\r\n'", "stdin": "x".repeat(1 << 20)});
    assert_eq!(
        create(&plugin(), "local:Command", inputs).unwrap()["stdout"],
        "a\u{fffd}\r"
    );
}

#[test]
fn delete_needs_only_the_stored_outputs() {
    let plugin = plugin();
    let mut command = plugin.resource(COMMAND, "c");
    command.id = "c0".into();
    command.outputs =
        json!({"delete": "touch $A", "environment": {"A": "deleted"}, "stdout": "", "stderr": ""});
    command.timeout = Some(Duration::from_secs(600));
    command.destroy().unwrap();
    assert!(plugin.dir().join("deleted").exists());
    assert!(command.import("any").unwrap());
}
