//! The plugin that the Pulumi CLI starts for `kubernetes` resources.

use std::process::ExitCode;

use pulumi_resource_kubernetes::Kubernetes;

fn main() -> ExitCode {
    if let Some(status) = kube_manifests::helm::post_render::stand_in_if_asked() {
        return status;
    }
    pulumi_provider::serve(Kubernetes::default())
}
