//! Local commands under the real CLI.

use serde_json::{Value, json};
use testbed::tools::{self, Cli};

use crate::{
    CANARY, GO_ON, assert_flooded, assert_random_id, flood, stack, stubborn, wait_for_end,
    wait_for_start,
};

const LIFE: &str = r#"
    import pulumi
    from pulumi_command import local

    V = "1"
    def log(name, step):
        return f'echo "{name} {step} $V [$PULUMI_COMMAND_STDOUT] [$PULUMI_COMMAND_STDERR]" >> log; echo o$V; echo e$V >&2'
    def command(name, steps, **more):
        return local.Command(name, **{step: log(name, step) for step in steps.split()}, **more)

    env = {"V": V}
    full = command("full", "create update delete", environment=env)
    command("again", "create", environment=env, add_previous_output_in_env=False)
    command("trigger", "create update delete", environment=env, triggers=[{"v": V}])
    local.Command("gains", triggers=None if V == "1" else [1])
    local.Command("loses", triggers=[1] if V == "1" else None)
    local.Command("deletes", delete=f"true {V}")
    command("logging", "create", logging="none" if V == "1" else "stdout")
    pulumi.export("idle", local.Command("idle", environment=env).stdout)
    kept = local.Command("kept", create="echo first" if V == "1" else None, asset_paths=["Pulumi.yaml"])
    pulumi.export("kept", kept.stdout)
    pulumi.export("chained", local.Command("chained", create="cat", stdin=full.stdout).stdout)
    pulumi.export("id", full.id)
    local.run(command="echo run >> runs")
"#;

#[test]
fn a_command_is_created_updated_replaced_and_deleted() {
    let stack = stack(LIFE);
    let ran = || {
        let mut lines: Vec<String> = stack.read("log").lines().map(String::from).collect();
        // Within a resource the order stays.
        lines.sort_by_key(|line| line.split(' ').next().map(String::from));
        stack.write("log", "");
        lines
    };
    let preview = stack.preview();
    assert!(!stack.dir().join("log").exists() && stack.read("runs") == "run\n");
    let planned = &preview.step("full").new["outputs"];
    assert_eq!(
        (&planned["environment"], &planned["stdout"]),
        (&json!({"V": "1"}), &testbed::unknown())
    );

    stack.up();
    assert_eq!(
        ran(),
        [
            "again create 1 [] []",
            "full create 1 [] []",
            "logging create  [] []",
            "trigger create 1 [] []"
        ]
    );
    let stored = stack.resource("full");
    let keys = |side: &str| {
        stored[side]
            .as_object()
            .unwrap()
            .keys()
            .filter(|key| !key.starts_with("__"))
            .count()
    };
    assert_eq!(
        (keys("inputs"), keys("outputs")),
        (4, 6),
        "no default is stored: {stored}"
    );
    assert_eq!(stack.refresh().changes(), [""; 0]);
    stack.expect_no_changes();

    stack.edit("__main__.py", "V = \"1\"", "V = \"2\"");
    let preview = stack.preview();
    let planned = |name: &str, key: &str| preview.step(name).new["outputs"][key].clone();
    assert_eq!(
        [planned("full", "stdout"), planned("chained", "stderr")],
        [testbed::unknown(), testbed::unknown()]
    );
    assert_eq!(
        (planned("chained", "create"), ran()),
        (json!("cat"), vec![])
    );
    let up = stack.up();
    let updated = [
        "again", "chained", "deletes", "full", "idle", "kept", "logging",
    ]
    .map(|name| format!("update {name}"));
    let replaced = ["gains", "loses", "trigger"].map(|name| format!("replace {name}"));
    assert_eq!(up.changes(), [&replaced[..], &updated[..]].concat());
    assert_eq!(
        up.step("full").diff.keys().collect::<Vec<_>>(),
        ["environment.V"]
    );
    let expected = [
        "again create 2 [] []",
        "full update 2 [o1] [e1]",
        "logging create  [o] [e]",
        "trigger create 2 [] []",
        "trigger delete 1 [o1] [e1]",
    ];
    assert_eq!(ran(), expected);
    let outputs = stack.outputs();
    assert_eq!(
        [&outputs["idle"], &outputs["kept"], &outputs["chained"]],
        ["", "first", "o2"]
    );
    assert_random_id(&outputs["id"], "full");
    assert_eq!(outputs["id"], stored["id"]);

    stack.destroy();
    assert_eq!(
        ran(),
        ["full delete 2 [o2] [e2]", "trigger delete 2 [o2] [e2]"]
    );
}

#[test]
fn each_input_has_its_effect() {
    let program = r#"
        import pulumi
        from pulumi_command import local

        def export(name, **inputs):
            pulumi.export(name, local.Command(name, **inputs).stdout)

        export("newline", create=r"printf 'a\n\n'")
        export("argv", create="a 'b' $c", interpreter=["printf", "%s|%s", "x y"])
        export("shell", create="echo $0", interpreter=[])
        export("dir", create="basename $PWD", dir="site")
        export("cwd", create="basename $(pwd)")
        export("env", create="echo $USER $KEPT", environment={"USER": "other"})
        for choice in local.Logging:
            name = choice.value
            export(name, create=f"echo out-{name}; echo err-{name} >&2", logging=choice)
        export("default", create="echo out-default; echo err-default >&2")

        files = local.Command("files", create="mkdir -p src/x; echo 1 | tee a.js src/b.js src/x/c.js src/x/d.ts",
                              dir="site", asset_paths=["src/**.{js,ts}", "!**/?/*", "**/[d-f].ts"], archive_paths=["*"])
        local.Command("user", triggers=[files.archive, files.assets])
        ran = local.run(command="cat; echo $A >&2", stdin="in", environment={"A": "a"}, asset_paths=["*.py"])
        pulumi.export("run", [ran.stdout, ran.stderr, ran.command, ran.stdin, list(ran.assets), ran.archive is None])
        ran = local.run(command="ls", interpreter=["env"], dir="fixed", archive_paths=["*"], logging="none")
        pulumi.export("listed", [ran.stdout, list(ran.archive.assets)])
    "#;
    let stack = stack(program)
        .with_cli(Cli::V3_125)
        .with_env("KEPT", "kept");
    stack.write("site/.keep", "");
    stack.write("fixed/one", "1");
    let up = stack.up();
    let mut logged: Vec<_> = up
        .statuses()
        .into_iter()
        .filter(|line| line.contains('-'))
        .collect();
    logged.sort();
    let expected =
        "err-default err-stderr err-stdoutAndStderr out-default out-stdout out-stdoutAndStderr";
    assert_eq!(logged.join(" "), expected);
    let outputs = stack.outputs();
    let printed =
        ["newline", "argv", "shell", "dir", "cwd", "env", "none"].map(|name| &outputs[name]);
    assert_eq!(
        printed,
        [
            "a\n",
            "x y|a 'b' $c",
            "/bin/sh",
            "site",
            "project",
            "other kept",
            "out-none"
        ]
    );
    assert_eq!(
        outputs["run"],
        json!(["in", "a", "cat; echo $A >&2", "in", ["__main__.py"], true])
    );
    assert_eq!(outputs["listed"], json!(["one", ["one"]]));

    let files = &stack.resource("files")["outputs"];
    let names = |map: &Value| map.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!(names(&files["assets"]), ["src/b.js", "src/x/d.ts"]);
    assert_eq!(names(&files["archive"]["assets"]), [".keep", "a.js"]);
    let asset = &files["assets"]["src/b.js"];
    let sha256_of_1 = "4355a46b19d348dc2f57c046f8ef63d4538ebb936000f3c9ee954a27460dd865";
    assert_eq!(
        [&asset["path"], &asset["hash"]],
        ["site/src/b.js", sha256_of_1]
    );
    stack.expect_no_changes();
}

#[test]
fn a_folder_must_exist_bookkeeping_keys_are_no_change_and_outputs_suffice_to_delete() {
    let stack = stack(
        r#"
        from pulumi_command import local
        local.Command("placed", create="true", delete="touch deleted", dir="site")
        "#,
    );
    stack
        .up_fails()
        .assert_mentions("dir: there is no folder site; create it first");
    stack.write("site/.keep", "");
    stack.up();
    let store = |inputs: Value| {
        let mut state = stack.export();
        state["deployment"]["resources"]
            .as_array_mut()
            .unwrap()
            .last_mut()
            .unwrap()["inputs"] = inputs;
        stack.write("edited.json", state.to_string());
        stack
            .pulumi(&["stack", "import", "--file", "edited.json"])
            .success();
    };
    store(
        json!({"create": "true", "delete": "touch deleted", "dir": "site", "version": "0.9.0", "__defaults": []}),
    );
    stack.expect_no_changes();
    store(json!({}));
    stack.destroy();
    assert!(stack.dir().join("site/deleted").exists());
}

#[test]
fn failures_quote_the_output_and_secrets_show_nowhere() {
    let program = r#"
        import os, pulumi
        from pulumi_command import local

        token = pulumi.Output.secret(os.environ["TOKEN"])
        say = "echo out $T; echo err $T >&2"
        echoed = local.Command("echoed", create=say, environment={"T": token}, logging="stderr")
        inline = local.Command("inline", create=pulumi.Output.concat("echo ", token))
        pulumi.export("all", [echoed.stdout, echoed.stderr, inline.stdout])
        # more
    "#;
    let stack = stack(program).with_env("TOKEN", CANARY);
    let up = stack.up();
    assert!(
        up.statuses().contains(&"err [secret]"),
        "{:?}",
        up.statuses()
    );
    assert_eq!(
        stack.outputs()["all"],
        json!(["out ", "err ", ""].map(|start| format!("{start}{CANARY}")))
    );
    let failing = r#"local.Command("bad", create="echo a $T; echo b $T >&2; exit 3", environment={"T": token}, logging="stdoutAndStderr")"#;
    stack.edit("__main__.py", "# more", failing);
    let failed = stack.up_fails();
    let said = failed.errors()[0];
    assert!(
        said.contains("exit status 3: running \"echo a $T; echo b $T >&2; exit 3\":\n"),
        "{said}"
    );
    assert!(
        said.contains("a [secret]") && said.contains("b [secret]"),
        "{said}"
    );
    let state = stack.export().to_string();
    assert!(!state.contains("::bad"));
    for text in [
        state,
        up.to_string(),
        up.event_log,
        failed.to_string(),
        failed.event_log,
    ] {
        assert!(!text.contains(CANARY), "{text}");
    }
}

/// No resource has the secret, so the plugin cannot have learnt it from another call.
#[test]
fn a_function_hides_secrets_that_the_sdk_sends_unmarked() {
    let program = r#"
        import os, pulumi
        from pulumi_command import local

        one, two = (pulumi.Output.secret(f"{os.environ['TOKEN']}-{number}") for number in (1, 2))
        ran = local.run_output(command="echo out $T; cat >&2; exit 0", environment={"T": one}, stdin=two, logging="stdoutAndStderr")
        pulumi.export("printed", [ran.stdout, ran.stderr])
    "#;
    let stack = stack(program).with_env("TOKEN", CANARY);
    let up = stack.up();
    up.assert_mentions("out [secret]");
    assert_eq!(
        stack.outputs()["printed"],
        json!([format!("out {CANARY}-1"), format!("{CANARY}-2")])
    );
    stack.edit("__main__.py", "exit 0", "exit 3");
    let failed = stack.up_fails();
    failed.assert_mentions("exit status 3");
    for text in [
        stack.export().to_string(),
        up.to_string(),
        up.event_log,
        failed.to_string(),
        failed.event_log,
    ] {
        assert!(!text.contains(CANARY), "{text}");
    }
}

#[test]
fn megabytes_pass_on_all_three_streams_at_once() {
    let stack = stack(
        r#"
        from pulumi_command import local
        local.Command("flood", create=open("command").read(), stdin=open("input").read(), logging="none")
        "#,
    );
    stack.write("command", flood().0);
    stack.write("input", flood().1);
    stack.up();
    assert_flooded(&stack.resource("flood")["outputs"]);
}

#[test]
fn a_timeout_and_ctrl_c_end_the_whole_process_group() {
    let stack = stack(
        r#"
        import pulumi
        from pulumi_command import local
        options = pulumi.ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create="5s"))
        local.Command("slow", create=open("command").read(), opts=options)
        "#,
    );
    let [first, second] = ["first", "second"].map(|name| stack.dir().join(name));
    stack.write("command", stubborn(&first));
    stack.up_fails().assert_mentions("timed out after 5s");
    wait_for_end(&first);

    stack.write("command", stubborn(&second));
    stack.edit("__main__.py", "5s", "1h");
    let running = stack.start_up();
    wait_for_start(&second);
    running.interrupt();
    running.wait().failure();
    wait_for_end(&second);
}

#[test]
fn a_command_that_asks_on_the_terminal_fails_with_the_cause() {
    let stack = stack(
        r#"
        import pulumi
        from pulumi_command import local
        options = pulumi.ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create="2m"))
        local.Command("reads", create="head -n 1 /dev/tty; true", opts=options)
        local.Command("hides", create="stty -echo < /dev/tty; true", opts=options)
        local.Command("apart", create="timeout 100 head -n 1 /dev/tty; true", opts=options)
        local.Command("writes", create="echo note > /dev/tty", opts=options)
        "#,
    );
    stack.pulumi(&["stack", "select", "dev"]).success();
    let mut terminal = stack.command(tools::python());
    terminal.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", "pulumi"]);
    let up = terminal.args(GO_ON).arg("--non-interactive").output();
    let said = String::from_utf8(up.unwrap().stdout).unwrap();
    for command in ["head", "stty", "timeout"] {
        let explains = |line: &str| {
            line.contains("it tried to use the terminal")
                && line.contains(&format!("running \"{command}"))
        };
        assert!(said.lines().any(explains), "{said}");
    }
    assert_eq!(stack.resource("writes")["outputs"]["stdout"], "");
}

#[test]
fn a_large_secret_output_reaches_the_program_whole() {
    let stack = stack(
        r#"
        import pulumi
        from pulumi_command import local
        size = 2000000
        large = local.Command("large", create=f"printf %{size}s", stdin=pulumi.Output.secret("key"))
        pulumi.export("sizes", [large.stdout.apply(len), len(local.run(command=f"printf %{size}s").stdout)])
        pulumi.export("isSecret", large.stdout.is_secret())
        "#,
    );
    stack.up();
    stack.edit("__main__.py", "2000000", "3000000");
    stack.up();
    let expected = json!({"sizes": [3_000_000, 3_000_000], "isSecret": true});
    assert_eq!(stack.outputs(), expected);
}
