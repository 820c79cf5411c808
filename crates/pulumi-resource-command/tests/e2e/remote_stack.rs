//! Remote commands under the real CLI.

use std::net::TcpListener;

use serde_json::json;
use testbed::Stack;

use crate::prompts::quizzing_host;
use crate::sshd::{PASSPHRASE, Sshd};
use crate::{CANARY, assert_flooded, flood, installed, stack, stubborn, wait_for_end, wait_for_start};

const GO_ON: [&str; 4] = ["up", "--yes", "--skip-preview", "--continue-on-error"];

#[test]
fn every_way_to_connect_works_and_a_wrong_host_key_does_not() {
    let stack = stack(
        r#"
        import json
        from pulumi_command import remote
        for name, connection in json.load(open("connections.json")).items():
            remote.Command(name, connection=connection, create=f"echo {name} | tee {name}")
        "#,
    );
    let (sshd, jump) = (Sshd::start(""), Sshd::start(""));
    let (agent, key) = (sshd.agent(), sshd.read("user"));
    let locked = sshd.authorize("locked", &["-t", "ed25519", "-a", "1", "-N", PASSPHRASE]);
    let proxy = jump.connection(json!({"password": jump.password}));
    let connections = json!({
        "key": sshd.by_key(),
        "encrypted": sshd.connection(json!({"privateKey": locked, "privateKeyPassword": PASSPHRASE})),
        "password": sshd.connection(json!({"password": sshd.password})),
        "agent": sshd.connection(json!({"agentSocketPath": agent.socket})),
        "jump": sshd.connection(json!({"privateKey": key, "proxy": proxy})),
        "unverified": sshd.connection(json!({"privateKey": key, "hostKey": null})),
        "impostor": sshd.connection(json!({"password": sshd.password, "hostKey": jump.read("host.pub")})),
    });
    stack.write("connections.json", connections.to_string());
    let up = stack.pulumi(&GO_ON).failure();
    for name in ["key", "encrypted", "password", "agent", "jump", "unverified"] {
        assert_eq!(up.step(name).new["outputs"]["stdout"], name, "{up}");
        assert_eq!(sshd.read(&format!("home/{name}")).trim(), name);
    }
    assert_eq!(jump.connections(), 1);
    let said = |name: &str, severity: &str| -> String {
        let about = up.diagnostics.iter().filter(|it| it.urn.ends_with(name) && it.severity == severity);
        about.map(|it| it.message.as_str()).collect()
    };
    assert!(said("::impostor", "error").contains("which is not connection.hostKey"), "{up}");
    assert!(!sshd.home().join("impostor").exists());
    assert!(said("::unverified", "warning").contains("the host's key was not verified"), "{up}");
    assert_eq!(said("::key", "warning"), "");
    let everything = format!("{up}{}{}", up.event_log, stack.export());
    for secret in [&*sshd.password, &jump.password, PASSPHRASE, key.lines().nth(2).unwrap()] {
        assert!(!everything.contains(secret));
    }
}

#[test]
fn logins_go_in_order_and_failures_count_towards_the_limit() {
    let program = r#"
        import json
        from pulumi_command import remote
        for name, connection in json.load(open("connections.json")).items():
            remote.Command(name, connection=connection, create="true")
        remote.Command("defaults", connection={"host": "127.0.0.1"})
    "#;
    let [verbose, refusing, sshd] = ["LogLevel VERBOSE", "", ""].map(Sshd::start);
    let (agent, silent) = (verbose.agent(), TcpListener::bind("127.0.0.1:0").unwrap());
    let stack = stack(program).with_env("SSH_AUTH_SOCK", &agent.socket);
    let port = silent.local_addr().unwrap().port();
    let connections = json!({
        "order": verbose.connection(json!({"privateKey": verbose.read("stranger"), "password": "wrong"})),
        "prompts": quizzing_host(),
        "ecdsa": sshd.connection(json!({"privateKey": sshd.read("user"), "hostKey": sshd.read("host-ecdsa.pub")})),
        "refused": refusing.connection(json!({"password": CANARY, "dialErrorLimit": 2, "hostKey": null})),
        "silent": {"host": "127.0.0.1", "port": port, "perDialTimeout": 1, "dialErrorLimit": 0},
    });
    stack.write("connections.json", connections.to_string());
    let up = stack.pulumi(&GO_ON).failure();
    for name in ["order", "prompts", "ecdsa", "defaults"] {
        assert_eq!(stack.resource(name)["outputs"]["stdout"], "", "{up}");
    }
    let log = verbose.read("log");
    let tries = log.lines().filter_map(|line| Some(line.split_once(" for tester")?.0));
    let tries: Vec<_> = tries.filter(|it| it.starts_with("Failed") || it.starts_with("Accepted")).collect();
    assert_eq!(tries, ["Failed publickey", "Failed password", "Failed publickey", "Accepted publickey"]);

    up.assert_mentions("connection failed 3 time(s): the host refused the login. Tried the password, the agent's keys");
    let warnings = up.diagnostics.iter().filter(|it| it.urn.ends_with("::refused") && it.severity == "warning");
    assert_eq!((refusing.connections(), warnings.count()), (3, 1));
    up.assert_mentions("connection failed 1 time(s): no answer within 1 s");
}

#[test]
fn ctrl_c_ends_the_remote_process_group() {
    let stack = stack(
        r#"
        import json
        from pulumi_command import remote
        remote.Command("slow", **json.load(open("inputs.json")))
        "#,
    );
    let sshd = Sshd::start("");
    let file = sshd.home().join("pid");
    stack.write("inputs.json", json!({"connection": sshd.by_key(), "create": stubborn(&file)}).to_string());
    let running = stack.start_up();
    wait_for_start(&file);
    running.interrupt();
    running.wait().failure();
    wait_for_end(&file);
}

#[test]
fn a_remote_command_lives_with_its_environment() {
    let stack = stack(
        r#"
        import json, os, pulumi
        from pulumi_command import remote

        V = "1"
        lenient, strict = json.load(open("connections.json"))
        steps = {step: f'echo "{step} $V [$PULUMI_COMMAND_STDOUT]" >> log; echo o$V; cat >&2'
                 for step in ["create", "update", "delete"]}
        stdin = pulumi.Output.secret(os.environ["TOKEN"])
        life = remote.Command("life", connection=lenient, environment={"V": V}, stdin=stdin, **steps)
        pulumi.export("printed", [life.stdout, life.stderr])
        remote.Command("warned", connection=strict, create=f"echo w{V}", logging="stderr")
        if V == "2":
            remote.Command("refused", connection=strict, create="touch ran", environment={"V": V})
            remote.Command("failing", connection=strict, create="echo oh; exit 4")
        "#,
    )
    .with_env("TOKEN", CANARY);
    let (lenient, strict) = (Sshd::start("AcceptEnv V PULUMI_*"), Sshd::start(""));
    stack.write("connections.json", json!([lenient.by_key(), strict.by_key()]).to_string());
    stack.preview();
    assert_eq!(lenient.connections(), 0);
    let up = stack.up();
    let mut logged = up.statuses();
    logged.sort();
    assert_eq!(logged, ["[secret]", "o1"]);
    assert_eq!(stack.outputs()["printed"], json!(["o1", CANARY]));
    assert!(!stack.export().to_string().contains(CANARY));

    stack.edit("__main__.py", "V = \"1\"", "V = \"2\"");
    let up = stack.pulumi(&GO_ON).failure();
    up.assert_mentions("the host refused to set V; add it to AcceptEnv");
    up.assert_mentions("exit status 4: running \"echo oh; exit 4\":\noh");
    assert!(up.warnings().concat().contains("refused to set PULUMI_COMMAND_STDOUT"), "{up}");
    assert_eq!(
        (&up.step("warned").new["outputs"]["stdout"], strict.home().join("ran").exists()),
        (&json!("w2"), false)
    );
    stack.destroy();
    assert_eq!(lenient.read("home/log"), "create 1 []\nupdate 2 [o1]\ndelete 2 [o2]\n");
}

#[test]
fn megabytes_pass_on_all_three_streams_at_once() {
    let stack = stack(
        r#"
        import json
        from pulumi_command import remote
        remote.Command("flood", logging="none", **json.load(open("inputs.json")))
        "#,
    );
    let sshd = Sshd::start("");
    stack.write(
        "inputs.json",
        json!({"connection": sshd.by_key(), "create": flood().0, "stdin": flood().1}).to_string(),
    );
    stack.up();
    assert_flooded(&stack.resource("flood")["outputs"]);
}

#[test]
fn the_schema_serves_pulumi_yaml() {
    let program = r#"
        variables:
          ran:
            fn::invoke:
              function: command:local:run
              arguments: { command: echo one }
        resources:
          local:
            type: command:local:Command
            properties: { create: "cat; echo ' two'", stdin: "${ran.stdout}", logging: none }
          remote:
            type: command:remote:Command
            properties: { connection: CONNECTION, create: "cat; echo ' three'", stdin: "${local.stdout}" }
          copy:
            type: command:remote:CopyToRemote
            properties: { connection: CONNECTION, remotePath: copy, source: { "fn::stringAsset": "${remote.stdout}" } }
    "#;
    let sshd = Sshd::start("");
    let stack = installed(Stack::yaml("/dev/null", &program.replace("CONNECTION", &sshd.by_key().to_string())));
    stack.up();
    assert_eq!(sshd.read("home/copy"), "one two three");
}
