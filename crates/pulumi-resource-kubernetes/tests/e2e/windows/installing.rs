//! `install` and `uninstall`, while the plugin that they replace is running.

use std::fs;

use super::wine::{COMMAND, KUBERNETES, Wine, is_serving, program, serve};

const PLUGINS: &str = "users/tester/.pulumi/plugins";

#[test]
#[ignore = "needs Wine and TESTBED_WINDOWS"]
fn a_running_plugin_is_replaced_and_put_back() {
    let wine = Wine::start();
    let run = |arguments: &[&str]| {
        let mut command = wine.command(program(KUBERNETES));
        let output = command.args(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments:?}: {output:?}");
    };
    let folder = wine.path(PLUGINS).join("resource-kubernetes-v4.34.2");
    let converter = wine.path(PLUGINS).join("converter-k8s-v4.34.2");
    let installed = folder.join(KUBERNETES);
    let holds = |name| fs::read(&installed).unwrap() == fs::read(program(name)).unwrap();
    // Any other program will do as the official plugin.
    fs::create_dir_all(&folder).unwrap();
    fs::copy(program(COMMAND), &installed).unwrap();

    let mut running = vec![serve(wine.command(&installed))];
    run(&["install", "4.34.2"]);
    assert!(holds(KUBERNETES));
    assert!(folder.join("bundled/helm.exe").is_file());

    running.push(serve(wine.command(&installed)));
    let linked = converter.join("pulumi-converter-k8s.exe");
    assert!(!linked.is_symlink());
    running.push(serve(wine.command(linked)));
    run(&["install", "4.34.2"]);
    run(&["install", "--check", "4.34.2"]);

    running.push(serve(wine.command(&installed)));
    run(&["uninstall"]);
    assert!(holds(COMMAND));
    assert!(!converter.exists() && !folder.join("bundled").exists());

    let set_aside = wine.path(PLUGINS).join(".in-use");
    assert!(set_aside.exists());
    for (mut plugin, port) in running {
        assert!(is_serving(&port));
        plugin.kill().unwrap();
        plugin.wait().unwrap();
    }
    run(&["install", "4.34.2"]);
    assert!(!set_aside.exists());
}
