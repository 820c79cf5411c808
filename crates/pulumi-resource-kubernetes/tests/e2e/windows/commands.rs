//! Local commands of the `command` provider.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};
use testbed::{Plugin, eventually};

use super::wine::{COMMAND, Wine, is_serving, on_drive_z, program};

const LOCAL: &str = "command:local:Command";

#[test]
#[ignore = "needs Wine and TESTBED_WINDOWS"]
fn commands_run_under_cmd() {
    let wine = Wine::start();
    wine.write("my work/src/a.js", "");
    wine.write("my work/src/deep/b.js", "");
    wine.write("tools/shout.cmd", "@echo %~1!\n");
    wine.write("tools/repeat.cmd", "@set /p LINE=\n@echo %LINE%\n");
    let plugin = wine.plugin(COMMAND, &[("WINEPATH", r"C:\tools")]);
    let mut inputs = json!({
        "create": "echo %WORD%",
        "update": "echo again",
        "delete": "echo gone> deleted.txt",
        "environment": {"WORD": "hello"},
        "dir": r"C:\my work",
        "assetPaths": ["src/*.js"],
    });
    let mut command = plugin.resource(LOCAL, "c");
    let outputs = command.up(&inputs).unwrap().outputs;
    assert_eq!(outputs["stdout"], "hello\r");
    let assets = outputs["assets"].as_object().unwrap();
    assert_eq!(Vec::from_iter(assets.keys()), ["src/a.js"]);
    inputs["environment"]["WORD"] = json!("bye");
    assert_eq!(command.up(&inputs).unwrap().outputs["stdout"], "again\r");
    command.destroy().unwrap();
    assert!(wine.path("my work/deleted.txt").exists());

    let create = |inputs: Value| plugin.resource(LOCAL, "other").up(&inputs);
    let error = create(json!({"create": "exit 3"})).unwrap_err();
    assert!(error.to_string().contains("exit status 3"), "{error}");
    let read = json!({"create": "repeat", "stdin": "b\r\n"});
    assert_eq!(create(read).unwrap().outputs["stdout"], "b\r");
    for interpreter in ["shout", r"..\tools\shout"] {
        let inputs = json!({"create": "hi", "interpreter": [interpreter], "dir": r"C:\my work"});
        assert_eq!(create(inputs).unwrap().outputs["stdout"], "hi!\r");
    }
}

#[test]
#[ignore = "needs Wine and TESTBED_WINDOWS"]
fn a_command_s_children_end_when_it_is_cancelled_or_the_plugin_is_killed() {
    let wine = Wine::start();
    let kill = |_: &Plugin| {
        // The child has another name.
        let mut taskkill = wine.command("taskkill");
        let output = taskkill.args(["/F", "/IM", COMMAND]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    fs::copy(program(COMMAND), wine.path("child.exe")).unwrap();
    let endings: [&dyn Fn(&Plugin); 2] = [&Plugin::cancel, &kill];
    for end in endings {
        let plugin = wine.plugin(COMMAND, &[]);
        let file = plugin.dir().join("port");
        let inputs = json!({"create": format!(r"C:\child.exe > {}", on_drive_z(&file))});
        let mut command = plugin.resource(LOCAL, "c");
        let creating = thread::spawn(move || command.up(&inputs));
        let port = port_in(&file);
        assert!(is_serving(&port));
        end(&plugin);
        assert!(creating.join().unwrap().is_err());
        eventually("the child to end", || (!is_serving(&port)).then_some(()));
    }
}

#[test]
#[ignore = "needs Wine and TESTBED_WINDOWS"]
fn what_a_command_leaves_in_the_background_lives_on() {
    let wine = Wine::start();
    fs::copy(program(COMMAND), wine.path("child.exe")).unwrap();
    wine.write("serve.cmd", "@C:\\child.exe > C:\\port\n");
    let plugin = wine.plugin(COMMAND, &[]);
    let mut command = plugin.resource(LOCAL, "c");
    command.timeout = Some(Duration::from_secs(120));
    let inputs = json!({"create": r"start cmd /C C:\serve.cmd"});
    command.up(&inputs).unwrap();
    let port = port_in(&wine.path("port"));
    drop((command, plugin));
    assert!(is_serving(&port));
}

fn port_in(file: &Path) -> String {
    eventually("the child to start", || {
        let line = fs::read_to_string(file).ok()?;
        line.strip_suffix('\n').map(str::to_owned)
    })
}
