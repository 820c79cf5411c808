//! The plugin that the Pulumi CLI starts.

fn main() -> std::process::ExitCode {
    provider::package().serve()
}
