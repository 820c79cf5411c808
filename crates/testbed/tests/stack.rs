//! The stack driver, on programs that need no cluster.

use testbed::Stack;
use testbed::tools::Cli;

const PROGRAM: &str = r#"
    import pulumi
    pulumi.ComponentResource("test:index:Thing", "first")
    pulumi.log.warn("mind the gap")
    pulumi.export("colour", pulumi.Config().require("colour"))
"#;

#[test]
fn reports_steps_diagnostics_and_outputs_under_both_clis() {
    for cli in [Cli::V3_125, Cli::V3_277] {
        let stack = Stack::python("/dev/null", PROGRAM)
            .without_plugin()
            .with_cli(cli)
            .with_config("colour", "-red");
        let up = stack.up();
        assert_eq!(up.changes(), ["create first"]);
        assert_eq!(up.warnings(), ["mind the gap"]);
        assert_eq!(stack.outputs()["colour"], "-red");
        stack.edit("__main__.py", "first", "second");
        assert_eq!(stack.preview().changes(), ["create second", "delete first"]);
    }
}
