//! The TypeScript example, on the published Node SDK.

use std::os::unix::fs::symlink;
use std::process::Command;

use kube_types::Object;
use testbed::{ControlPlane, Stack, tools};

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
    said
}

#[test]
fn the_typescript_example_deploys() {
    let cluster = ControlPlane::shared();
    let stack = Stack::from_dir(
        cluster.kubeconfig(),
        testbed::checkout().join("examples/typescript"),
    );
    symlink(tools::node_modules(), stack.dir().join("node_modules")).unwrap();
    succeed(
        stack
            .command(tools::node())
            .args(["node_modules/typescript/bin/tsc", "--noCheck"]),
    );
    let run = |verb| succeed(stack.command(tools::node()).args(["bin/index.js", verb]));

    let said = run("up");
    let namespace = said
        .lines()
        .find_map(|line| line.trim().strip_prefix("namespace: \""))
        .expect(&said);
    let api = cluster.in_namespace(namespace.trim_end_matches('"'));
    let deployments = api.list("apps/v1", "Deployment");
    assert_eq!(deployments[0]["status"]["availableReplicas"], 2);
    assert!(
        said.contains(
            api.list("v1", "Service")[0]["spec"]["clusterIP"]
                .as_str()
                .unwrap()
        ),
        "{said}"
    );
    run("destroy");
    assert_eq!(
        cluster.get("v1", "Namespace", deployments[0].namespace()),
        None
    );
}
