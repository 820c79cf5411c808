//! Telling one machine from another when the program gives no `hostKey`.

use serde_json::{Value, json};
use testbed::{Op, exposed, secret};

use crate::sshd::Sshd;
use crate::{CANARY, plugin, stack, text_asset};

const COMMAND: &str = "command:remote:Command";

fn unverified(sshd: &Sshd) -> Value {
    sshd.connection(json!({"password": sshd.password, "hostKey": null}))
}

fn logging_steps(connection: &Value, edition: u32) -> Value {
    json!({
        "connection": connection,
        "create": format!("echo create {edition} >> log"),
        "delete": "echo delete >> log",
        "stdin": secret(CANARY),
    })
}

fn logins(sshd: &Sshd) -> usize {
    sshd.read("log").matches(" password for tester").count()
}

#[test]
fn another_machine_at_the_address_is_sent_nothing() {
    let stack = stack(
        r#"
        import json, pulumi
        from pulumi_command import remote
        connection, edition = json.load(open("connection.json")), 1
        for name in ["kept", "renewed"]:
            remote.Command(name, connection=connection, create=f"echo create {edition} >> {name}", delete=f"echo delete >> {name}")
        "#,
    );
    let sshd = Sshd::start("");
    let mut connection = unverified(&sshd);
    connection["dialErrorLimit"] = json!(-1);
    stack.write("connection.json", connection.to_string());
    stack.up().assert_mentions("key was not verified");
    assert_eq!(stack.refresh().changes(), [""; 0]);
    stack.expect_no_changes();

    let key = sshd.change_host_keys();
    stack.edit("__main__.py", "), 1", "), 2");
    let refused = stack.up_fails();
    refused.assert_mentions("which is not the one first seen at this address");
    refused.assert_mentions(&format!("or set connection.hostKey to \"{key}\""));
    assert_eq!(logins(&sshd), 2);

    stack.edit("__main__.py", "), 2", "), 1");
    let urn = stack.resource("renewed")["urn"].clone();
    let replace = ["up", "--yes", "--replace", urn.as_str().unwrap()];
    let replaced = stack.pulumi(&replace).success();
    replaced.assert_mentions("the delete command was not run");
    stack
        .destroy()
        .assert_mentions("the delete command was not run");
    assert_eq!(sshd.read("home/kept"), "create 1\n");
    assert_eq!(sshd.read("home/renewed"), "create 1\ncreate 1\ndelete\n");
    assert_eq!(logins(&sshd), 4);
}

#[test]
fn a_new_address_starts_afresh_and_a_given_key_wins() {
    let (first, second, plugin) = (Sshd::start(""), Sshd::start(""), plugin());
    let mut command = plugin.resource(COMMAND, "c");
    command.up(&logging_steps(&unverified(&first), 1)).unwrap();
    command.up(&logging_steps(&unverified(&first), 2)).unwrap();
    assert_eq!(plugin.warnings().len(), 1);
    let mut connection = unverified(&second);
    command.up(&logging_steps(&connection, 3)).unwrap();
    assert_eq!(plugin.warnings().len(), 2);

    // An update that runs nothing forgets nothing.
    command.up(&json!({"connection": connection})).unwrap();
    connection["hostKey"] = second.change_host_keys().into();
    command
        .up(&logging_steps(&unverified(&second), 4))
        .unwrap_err();
    command.up(&logging_steps(&connection, 5)).unwrap();

    // A key that the program gave is no guess, so a delete fails.
    second.change_host_keys();
    let error = command.destroy().unwrap_err();
    assert!(error.message().contains("which is not connection.hostKey"));
    assert_eq!(second.read("home/log"), "create 3\ncreate 5\n");
}

#[test]
fn the_key_of_a_jump_host_and_of_a_copy_are_remembered_too() {
    let (sshd, jump, plugin) = (Sshd::start(""), Sshd::start(""), plugin());
    let mut connection = sshd.by_key();
    connection["proxy"] = unverified(&jump);
    let mut command = plugin.resource(COMMAND, "c");
    command.up(&logging_steps(&connection, 1)).unwrap();
    let mut copy = plugin.resource("command:remote:CopyToRemote", "f");
    let copying = |text| json!({"connection": unverified(&jump), "source": text_asset(text), "remotePath": "f"});
    copy.up(&copying("old")).unwrap();

    jump.change_host_keys();
    let error = command.up(&logging_steps(&connection, 2)).unwrap_err();
    assert!(error.message().contains("set connection.proxy.hostKey to"));
    let error = copy.up(&copying("new")).unwrap_err();
    assert!(error.message().contains("set connection.hostKey to"));
    command.destroy().unwrap();
    assert_eq!(logins(&jump), 2);
    assert_eq!(sshd.read("home/log"), "create 1\n");
}

#[test]
fn a_state_with_no_key_is_unchanged_and_gains_one_at_its_next_update() {
    let (sshd, plugin) = (Sshd::start(""), plugin());
    let inputs = |edition| logging_steps(&unverified(&sshd), edition);
    let mut command = plugin.resource(COMMAND, "c");
    command.inputs = command.check(&inputs(1)).unwrap();
    command.id = "c0".into();
    command.outputs = command.inputs.clone();
    command.outputs["stdout"] = json!("");
    command.outputs["stderr"] = json!("");
    let names = |outputs: &Value| Vec::from_iter(outputs.as_object().unwrap().keys().cloned());
    let old_names = names(&command.outputs);
    assert_eq!(command.preview(&inputs(1)).unwrap().op, Op::Same);

    command.up(&inputs(2)).unwrap();
    let key = exposed(&command.outputs)["connection"]["hostKey"].clone();
    let expected = sshd.read("host.pub");
    assert_eq!(key, expected.replace(" host\n", " first-seen-by-pulumi"));
    assert_eq!(names(&command.outputs), old_names);
}

#[test]
fn a_copy_with_no_key_in_its_state_is_unchanged_and_its_refresh_sends_no_password() {
    let sshd = Sshd::start("");
    let source = secret(text_asset("text"));
    let inputs = json!({"connection": unverified(&sshd), "source": source, "remotePath": "f"});
    let mut copy = plugin().resource("command:remote:CopyToRemote", "f");
    copy.inputs = copy.check(&inputs).unwrap();
    copy.id = "0".into();
    copy.outputs = copy.inputs.clone();
    assert_eq!(copy.preview(&inputs).unwrap().op, Op::Same);
    assert_eq!(sshd.connections(), 0);
    copy.refresh().unwrap();
    let warnings = copy.plugin.warnings().concat();
    assert!(warnings.contains("mode of f was not checked"), "{warnings}");
    assert_eq!(exposed(&copy.outputs), exposed(&copy.inputs));
    assert_eq!(copy.up(&inputs).unwrap().op, Op::Same);
    assert_eq!((sshd.connections(), logins(&sshd)), (1, 0));
}

#[test]
fn a_key_that_another_resource_passes_on_runs_nothing_and_stays_a_guess() {
    let (sshd, plugin) = (Sshd::start(""), plugin());
    let inputs = logging_steps(&unverified(&sshd), 1);
    let mut first = plugin.resource(COMMAND, "first");
    let planned = exposed(&first.preview(&inputs).unwrap().outputs);
    assert_eq!(planned["connection"]["hostKey"], testbed::unknown());
    first.up(&inputs).unwrap();
    let passed_on = &first.outputs["connection"];

    let mut second = plugin.resource(COMMAND, "second");
    second.up(&logging_steps(&unverified(&sshd), 2)).unwrap();
    second.up(&logging_steps(passed_on, 2)).unwrap();
    second.up(&logging_steps(passed_on, 3)).unwrap();
    sshd.change_host_keys();
    second.up(&logging_steps(passed_on, 4)).unwrap_err();
    second.destroy().unwrap();
    assert_eq!(sshd.read("home/log"), "create 1\ncreate 2\ncreate 3\n");
}

#[test]
fn a_host_with_only_a_certificate_is_known_by_the_key_in_it() {
    let sshd = Sshd::start("HostKeyAlgorithms ssh-ed25519-cert-v01@openssh.com");
    let certificate = sshd.certify_host();
    for host_key in [
        json!(null),
        json!(sshd.read("host.pub")),
        json!(certificate),
    ] {
        let connection = sshd.connection(json!({"password": sshd.password, "hostKey": host_key}));
        let mut command = plugin().resource(COMMAND, "c");
        command.up(&logging_steps(&connection, 1)).unwrap();
        command.destroy().unwrap();
    }
    assert_eq!(sshd.read("home/log"), "create 1\ndelete\n".repeat(3));
}
