//! The plugin's parent, and its end.

use std::net::TcpListener;
use std::process::Command;

use serde_json::json;
use testbed::{ControlPlane, Plugin, eventually};

use super::wine::{KUBERNETES, Wine, on_drive_z, program, serve};

#[test]
#[ignore = "needs Wine and TESTBED_WINDOWS"]
fn the_plugin_ends_at_ctrl_c_and_without_its_engine() {
    let wine = Wine::start();
    let (mut plugin, _) = serve(wine.command(program(KUBERNETES)));
    // Wine turns this signal into Ctrl-C.
    let mut kill = Command::new("kill");
    kill.args(["-INT", &plugin.id().to_string()]);
    assert!(kill.status().unwrap().success());
    let status = eventually("the plugin to end", || plugin.try_wait().unwrap());
    assert_eq!(status.code(), Some(0));

    let engine = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = wine.command(program(KUBERNETES));
    command.arg(engine.local_addr().unwrap().to_string());
    let (mut plugin, _) = serve(command);
    drop(engine);
    let status = eventually("the plugin to end", || plugin.try_wait().unwrap());
    assert_eq!(status.code(), Some(1));
}

/// The CLI would print the data in the code that it generates.
#[test]
#[ignore = "needs Wine and TESTBED_WINDOWS"]
fn a_secret_s_data_is_left_out_if_the_parent_is_pulumi_import() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("windows-import");
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "login"},
        "stringData": {"password": "canary"},
    });
    namespace.create(secret.clone());
    let wine = Wine::start();
    let line = format!("@\"{}\" %2\n", on_drive_z(&program(KUBERNETES)));
    wine.write("pulumi.cmd", &line);
    // In a pinned project, a `cmd` stands between the CLI and the plugin.
    wine.write("pulumi-resource-kubernetes.cmd", &line);
    let through_launcher = "@cmd /C C:\\pulumi-resource-kubernetes.cmd unused %2\n";
    wine.write("pinned.cmd", through_launcher);
    for (cli, verb, has_data) in [
        ("pulumi", "import", false),
        ("pulumi", "up", true),
        ("pinned", "up", true),
        ("pinned", "import", false),
    ] {
        let parent = wine.script(verb, &format!(r"cmd /C 'C:\{cli}.cmd' {verb}"));
        let plugin = Plugin::start(parent, on_drive_z(cluster.kubeconfig()), json!({}));
        let mut imported = plugin.object("login", &secret);
        assert!(
            imported
                .import(&format!("{}/login", namespace.name))
                .unwrap()
        );
        let data = imported.inputs.get("data");
        assert_eq!(data.is_some(), has_data, "{cli} {verb}");
    }
}
