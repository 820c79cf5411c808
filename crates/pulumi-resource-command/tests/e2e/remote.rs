//! Remote commands: the small cases.

use serde_json::json;
use testbed::{exposed, secret};

use crate::sshd::Sshd;
use crate::{assert_flooded, create, flood, plugin};

#[test]
fn a_jump_host_needs_an_address() {
    let command = plugin().resource("command:remote:Command", "c");
    assert!(
        command
            .check(&json!({"connection": {"proxy": {}}}))
            .unwrap_err()
            .message()
            .contains("proxy.host")
    );
}

#[test]
fn only_the_secret_fields_of_a_connection_make_output_secret() {
    let (sshd, jump) = (Sshd::start(""), Sshd::start(""));
    let mut connection = sshd.by_key();
    connection["proxy"] = jump.connection(json!({"password": jump.password}));
    let inputs = json!({"connection": secret(connection), "create": "echo $USER; cat >&2", "stdin": jump.password});
    let outputs = create(&plugin(), "remote:Command", inputs).unwrap();
    assert_eq!(
        (&outputs["stdout"], &outputs["stderr"]),
        (&json!("tester"), &secret(&*jump.password))
    );
}

#[test]
fn megabytes_pass_while_they_are_logged() {
    let (sshd, plugin) = (Sshd::start(""), plugin());
    let inputs = json!({"connection": sshd.by_key(), "create": flood().0, "stdin": flood().1});
    assert_flooded(&exposed(
        &create(&plugin, "remote:Command", inputs).unwrap(),
    ));
    assert!(plugin.statuses().contains(&"o".to_owned()));
}
