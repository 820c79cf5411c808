//! The plugin under the real CLI and the published SDK, and over gRPC for the small cases.

mod connecting;
mod copying;
mod formats;
mod host_keys;
mod local;
mod local_stack;
mod prompts;
mod protocol;
mod remote;
mod remote_stack;
mod secrets;

use std::fs;
use std::path::Path;

use pulumi_provider::{Asset, AssetSource};
use serde_json::Value;
use testbed::{Plugin, Stack, Which, eventually, sshd};

const PROGRAM: &str = env!("CARGO_BIN_EXE_pulumi-resource-command");
const CANARY: &str = "canary-5d1c9";
const GO_ON: [&str; 4] = ["up", "--yes", "--skip-preview", "--continue-on-error"];

fn plugin() -> Plugin {
    Plugin::launch(Which::At(PROGRAM.into()), "/dev/null", |_| {})
}

/// A Python project.
fn stack(program: &str) -> Stack {
    installed(Stack::python("/dev/null", program))
}

/// Installs the plugin as a user would.
fn installed(stack: Stack) -> Stack {
    let stack = stack.without_plugin();
    let installed = stack
        .command(PROGRAM)
        .args(["install", "1.2.1"])
        .output()
        .unwrap();
    assert!(installed.status.success(), "{installed:?}");
    stack
}

/// The outputs of a new resource, or the error.
fn create(plugin: &Plugin, kind: &str, inputs: Value) -> Result<Value, String> {
    let created = plugin
        .resource(&format!("command:{kind}"), "test")
        .up(&inputs);
    created
        .map(|change| change.outputs)
        .map_err(|error| error.to_string())
}

/// A `StringAsset`, whose text stands in for its hash.
fn text_asset(text: &str) -> Value {
    let asset = Asset {
        hash: hex::encode(text),
        source: AssetSource::Text(text.into()),
    };
    pulumi_provider::Value::from(asset).to_wire_json()
}

#[track_caller]
fn assert_random_id(id: &Value, prefix: &str) {
    let digits = id
        .as_str()
        .and_then(|id| id.strip_prefix(prefix))
        .unwrap_or_default();
    assert!(
        digits.len() == 8 && u32::from_str_radix(digits, 16).is_ok(),
        "{id}"
    );
}

/// Starts a child that ignores SIGTERM, writes its id to `file`, and waits for it.
fn stubborn(file: &Path) -> String {
    format!(
        "(trap '' TERM; exec sleep 900) & echo $! > {0}.new; mv {0}.new {0}; wait",
        file.display()
    )
}

fn wait_for_start(file: &Path) -> String {
    eventually("the command to start", || fs::read_to_string(file).ok())
}

fn wait_for_end(file: &Path) {
    let pid = wait_for_start(file);
    eventually("the command's child to end", || {
        let state = std::process::Command::new("ps")
            .args(["-o", "stat=", "-p", pid.trim()])
            .output()
            .unwrap()
            .stdout;
        // A container may have nobody to reap it.
        matches!(state.trim_ascii().first(), None | Some(b'Z')).then_some(())
    });
}

/// A command that fills both output pipes before it reads anything, then copies its input to both,
/// and that input.
fn flood() -> (&'static str, String) {
    let command = "yes o | head -c 1000000; yes e | head -c 1000000 >&2; awk '{ print; print > \"/dev/stderr\" }'";
    (command, format!("{}\n", "x".repeat(999)).repeat(4000))
}

fn assert_flooded(outputs: &Value) {
    for (stream, line) in [("stdout", "o\n"), ("stderr", "e\n")] {
        let expected = line.repeat(500_000) + flood().1.trim_end();
        assert!(
            outputs[stream] == expected,
            "{stream} has {:?} bytes",
            outputs[stream].as_str().map(str::len)
        );
    }
}
