//! Secrets that a command has changed beyond recognition.

use serde_json::{Value, json};
use testbed::{Op, secret};

use crate::sshd::Sshd;
use crate::{CANARY, create, plugin};

const COMMAND: &str = "command:local:Command";
/// The base64 of `u:` and the canary.
const ENCODED: &str = "dTpjYW5hcnktNWQxYzk=";
const ENCODE_VARIABLE: &str = "printf u:%s $A | base64";

fn encoding_commands() -> [Value; 5] {
    let inline = format!("printf u:%s {CANARY} | base64");
    [
        json!({"create": ENCODE_VARIABLE, "environment": {"A": secret(CANARY)}}),
        json!({"create": ENCODE_VARIABLE, "environment": secret(json!({"A": CANARY}))}),
        json!({"create": "printf u:%s $(cat) | base64", "stdin": secret(CANARY)}),
        json!({"create": secret(&*inline)}),
        json!({"create": "unused", "interpreter": ["sh", "-c", secret(&*inline)]}),
    ]
}

#[test]
fn a_command_with_a_secret_input_has_secret_output_that_is_not_logged() {
    let (sshd, plugin) = (Sshd::start("AcceptEnv A"), plugin());
    for mut inputs in encoding_commands() {
        let planned = plugin.resource(COMMAND, "c").preview(&inputs).unwrap();
        assert_eq!(planned.outputs["stdout"], secret(testbed::unknown()));
        let outputs = create(&plugin, "local:Command", inputs.clone()).unwrap();
        assert_eq!(outputs["stdout"], secret(ENCODED));
        if inputs["interpreter"].is_null() {
            inputs["connection"] = sshd.by_key();
            let outputs = create(&plugin, "remote:Command", inputs).unwrap();
            assert_eq!(outputs["stdout"], secret(ENCODED));
        }
    }
    assert!(plugin.logs().is_empty(), "{:?}", plugin.logs());
}

#[test]
fn logs_and_errors_have_only_the_streams_that_logging_asks_for() {
    let failing = format!("{ENCODE_VARIABLE}; echo why $A >&2; exit 3");
    for (logging, logged) in [
        (json!(null), vec![]),
        (json!("stderr"), vec!["why [secret]"]),
    ] {
        let plugin = plugin();
        let inputs =
            json!({"create": failing, "environment": {"A": secret(CANARY)}, "logging": logging});
        let error = create(&plugin, "local:Command", inputs).unwrap_err();
        let lines: Vec<_> = error.lines().collect();
        assert!(lines[0].starts_with("exit status 3: running \"printf"));
        assert!(lines[1].contains("to see it, set logging to stdoutAndStderr"));
        assert_eq!(lines[2..], logged);
        assert_eq!(plugin.statuses(), logged);
    }
}

#[test]
fn output_that_follows_from_secret_output_is_secret() {
    let plugin = plugin();
    let mut command = plugin.resource(COMMAND, "c");
    command
        .up(&json!({"create": "cat", "stdin": secret(CANARY)}))
        .unwrap();
    let encode = "printf u:%s $PULUMI_COMMAND_STDOUT | base64";
    let change = command
        .up(&json!({"update": encode, "delete": encode}))
        .unwrap();
    assert_eq!(change.outputs["stdout"], secret(ENCODED));
    command.clone().destroy().unwrap();
    assert!(plugin.logs().is_empty());

    let fresh = json!({"update": "echo plain", "addPreviousOutputInEnv": false});
    assert_eq!(command.up(&fresh).unwrap().outputs["stdout"], "plain");
}

#[test]
fn output_that_was_stored_in_plain_text_is_no_change_and_a_refresh_encrypts_it() {
    let [inputs, ..] = encoding_commands();
    let mut command = plugin().resource(COMMAND, "c");
    command.up(&inputs).unwrap();
    command.outputs["stdout"] = json!(ENCODED);
    assert_eq!(command.preview(&inputs).unwrap().op, Op::Same);
    command.refresh().unwrap();
    assert_eq!(command.outputs["stdout"], secret(ENCODED));
}

#[test]
fn a_function_gives_away_nothing_of_its_command() {
    let plugin = plugin();
    let command = format!("printf u:%s {CANARY} | base64; {CANARY}");
    let error = plugin
        .invoke("command:local:run", &json!({"command": command}))
        .unwrap_err();
    assert_eq!(
        error.message(),
        "exit status 127: running the command:\n\
         [output left out, as it may hold a secret; to see it, set logging to stdoutAndStderr]\n"
    );
    assert!(plugin.logs().is_empty());

    // Bash repeats the line that it cannot parse.
    let broken = format!("login {CANARY} )");
    let asked = json!({"command": broken, "interpreter": ["bash", "-c"], "logging": "stderr"});
    let error = plugin.invoke("command:local:run", &asked).unwrap_err();
    assert!(error.message().contains("syntax error"), "{error}");
    assert!(!format!("{error}{:?}", plugin.logs()).contains(CANARY));
}

#[test]
fn an_error_does_not_quote_a_stream_that_logging_leaves_out() {
    let plugin = plugin();
    let failing = "echo made-$((6 * 7)); echo why >&2; exit 3";
    for (logging, quoted) in [("none", vec![]), ("stderr", vec!["why"])] {
        let inputs = json!({"create": failing, "logging": logging});
        let error = create(&plugin, "local:Command", inputs).unwrap_err();
        assert!(!error.contains("made-42"), "{error}");
        assert_eq!(error.lines().skip(2).collect::<Vec<_>>(), quoted);
    }
}

#[test]
fn the_files_of_a_command_with_a_secret_input_are_secret() {
    let inputs = json!({
        "create": "cat > key", "stdin": secret(CANARY), "assetPaths": ["key"], "archivePaths": ["key"],
    });
    let mut command = plugin().resource(COMMAND, "c");
    let planned = command.preview(&inputs).unwrap().outputs;
    let made = command.up(&inputs).unwrap().outputs;
    for name in ["assets", "archive"] {
        assert_eq!(planned[name], secret(testbed::unknown()));
        let plain = testbed::exposed(&made[name]);
        assert_eq!(made[name], secret(plain.clone()));
        // As an earlier plugin stored it.
        command.outputs[name] = plain;
    }
    assert_eq!(command.preview(&inputs).unwrap().op, Op::Same);
    command.refresh().unwrap();
    assert_eq!(command.outputs, made);
}
