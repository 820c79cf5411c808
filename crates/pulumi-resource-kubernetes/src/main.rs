//! The plugin that the Pulumi CLI starts for `kubernetes` resources.

use std::process::ExitCode;

use pulumi_resource_kubernetes::Kubernetes;

fn main() -> ExitCode {
    pulumi_provider::serve(Kubernetes::default())
}
