//! TypeScript programs. There is no Node language host, so they run inline, through the Automation
//! API.

use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::Value;

use crate::files::copy_dir;
use crate::stack::Stack;
use crate::tools::{self, Tool};

/// Deploys `index.js`, and prints its exports.
const HOST: &str = r#"
    const { LocalWorkspace } = require("@pulumi/pulumi/automation");
    const program = async () => ({ ...require("./index.js") });
    LocalWorkspace.createOrSelectStack({ stackName: "dev", projectName: "node", program })
        .then((stack) => stack.up())
        .then((result) => console.log(JSON.stringify(result.outputs)));
"#;

/// Generates and builds the SDK of the project's `schema.json`, as `@pulumi/<package>`.
pub fn add_sdk(stack: &Stack, package: &str) {
    let modules = stack.dir().join("node_modules");
    let sdk = modules.join("@pulumi").join(package);
    let mut generate = stack.command(Tool::Generators.bin().join("generate-sdks"));
    run(generate.args(["schema.json", "nodejs", "schema.json"]));
    copy_dir(&stack.dir().join("schema/nodejs"), &sdk).expect("copy the SDK");
    for name in ["@pulumi/pulumi", "@types"] {
        symlink(tools::node_modules().join(name), modules.join(name)).expect("link a module");
    }
    let built = sdk.join("built");
    let mut tsc = compiler(stack);
    run(tsc.arg("--project").arg(&sdk).arg("--outDir").arg(&built));
    copy_dir(&built, &sdk).expect("copy the built SDK");
}

/// Compiles and deploys a program. Each output that it returns has a `value`, and says whether
/// it is `secret`.
pub fn up(stack: &Stack, program: &str) -> Value {
    stack.write("index.ts", program);
    let mut tsc = compiler(stack);
    run(tsc.args(["--strict", "--module", "nodenext", "index.ts"]));
    let printed = run(stack.command(tools::node()).args(["--eval", HOST]));
    serde_json::from_str(&printed).expect("the outputs are JSON")
}

fn compiler(stack: &Stack) -> Command {
    let mut tsc = stack.command(tools::node());
    tsc.arg(tools::node_modules().join("typescript/bin/tsc"));
    tsc.arg("--skipLibCheck");
    tsc
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().expect("start a program");
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}\n{stdout}{stderr}");
    stdout
}
