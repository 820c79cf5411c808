//! Remote commands: the small cases.

use std::net::TcpListener;

use serde_json::{Value, json};
use testbed::{Op, Plugin, exposed, secret};

use crate::sshd::{PASSPHRASE, Sshd};
use crate::{assert_flooded, create, flood, plugin};

fn greet(plugin: &Plugin, connection: Value) -> Result<Value, String> {
    let outputs = create(plugin, "remote:Command", json!({"connection": connection, "create": "echo hi"}))?;
    Ok(outputs["stdout"].clone())
}

#[test]
fn keys_work_in_each_format_and_however_they_were_saved() {
    let (sshd, plugin) = (Sshd::start(""), plugin());
    let key = sshd.read("user");
    for key in [
        sshd.authorize("rsa", &["-t", "rsa", "-b", "2048", "-m", "PEM", "-N", ""]),
        sshd.authorize("ecdsa", &["-t", "ecdsa", "-m", "PKCS8", "-N", ""]),
        format!("\u{feff}{}", key.replace('\n', "\r\n")),
        format!("\n{}", key.trim()),
    ] {
        assert_eq!(greet(&plugin, sshd.connection(json!({"privateKey": key}))).unwrap(), "hi");
    }
    let pem = sshd.authorize("locked", &["-t", "rsa", "-b", "2048", "-m", "PEM", "-N", PASSPHRASE]);
    let locked = |password| sshd.connection(json!({"privateKey": pem, "privateKeyPassword": password}));
    assert_eq!(greet(&plugin, locked(PASSPHRASE)).unwrap(), "hi");
    for connection in [locked("wrong"), locked(""), sshd.connection(json!({"privateKey": "~/.ssh/id_rsa"}))] {
        let error = greet(&plugin, connection).unwrap_err();
        assert!(error.contains("connection: cannot read privateKey"), "{error}");
    }
}

#[test]
fn a_host_key_chooses_its_algorithm_and_may_be_a_line_of_ssh_keyscan() {
    let (sshd, plugin) = (Sshd::start(""), plugin());
    let with = |host_key: String| sshd.connection(json!({"privateKey": sshd.read("user"), "hostKey": host_key}));
    let scanned = format!("\u{feff}# a comment\r\n[127.0.0.1]:22 {}\r\n", sshd.read("host.pub").trim());
    for host_key in [sshd.read("host-ecdsa.pub"), scanned] {
        assert_eq!(greet(&plugin, with(host_key)).unwrap(), "hi");
    }
    assert_eq!(plugin.warnings(), [""; 0]);
    let error = greet(&plugin, with("SHA256:abc".into())).unwrap_err();
    assert!(error.contains("connection.hostKey is not a public key"), "{error}");
}

#[test]
fn a_silent_host_times_out_and_unlimited_tries_end_on_ctrl_c() {
    let (listener, plugin) = (TcpListener::bind("127.0.0.1:0").unwrap(), plugin());
    let port = listener.local_addr().unwrap().port();
    let connection = |limit| json!({"host": "127.0.0.1", "port": port, "perDialTimeout": 1, "dialErrorLimit": limit});
    assert_eq!(greet(&plugin, connection(0)).unwrap_err(), "connection failed 1 time(s): no answer within 1 s");
    std::thread::scope(|scope| {
        let trying = scope.spawn(|| greet(&plugin, connection(-1)));
        listener.incoming().take(4).for_each(drop);
        plugin.cancel();
        assert_eq!(trying.join().unwrap().unwrap_err(), "interrupted");
    });
}

#[test]
fn a_connection_is_secret_has_defaults_and_changes_by_update() {
    let mut command = plugin().resource("command:remote:Command", "c");
    let inputs = &command.up(&json!({"connection": {"host": "127.0.0.1"}})).unwrap().inputs;
    let filled = json!({"host": "127.0.0.1", "port": 22, "user": "root", "dialErrorLimit": 10, "perDialTimeout": 15});
    assert_eq!(inputs["connection"], secret(filled));
    assert_eq!(command.preview(&json!({"connection": {"host": "127.0.0.1", "port": 2}})).unwrap().op, Op::Update);
    assert!(command.check(&json!({"connection": {"proxy": {}}})).unwrap_err().message().contains("proxy.host"));
}

#[test]
fn only_the_secret_fields_of_a_connection_make_output_secret() {
    let (sshd, jump) = (Sshd::start(""), Sshd::start(""));
    let mut connection = sshd.by_key();
    connection["proxy"] = jump.connection(json!({"password": jump.password}));
    let inputs = json!({"connection": secret(connection), "create": "echo $USER; cat >&2", "stdin": jump.password});
    let outputs = create(&plugin(), "remote:Command", inputs).unwrap();
    assert_eq!((&outputs["stdout"], &outputs["stderr"]), (&json!("tester"), &secret(&*jump.password)));
}

#[test]
fn megabytes_pass_while_they_are_logged() {
    let (sshd, plugin) = (Sshd::start(""), plugin());
    let inputs = json!({"connection": sshd.by_key(), "create": flood().0, "stdin": flood().1});
    assert_flooded(&exposed(&create(&plugin, "remote:Command", inputs).unwrap()));
    assert!(plugin.statuses().contains(&"o".to_owned()));
}
