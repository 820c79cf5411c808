//! The plugin that the Pulumi CLI starts for `kubernetes` resources.

use std::process::ExitCode;

use pulumi_resource_kubernetes::Kubernetes;

/// With musl's own allocator, large objects take half as long again.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    if let Some(status) = kube_manifests::helm::post_render::stand_in_if_asked() {
        return status;
    }
    pulumi_provider::serve(Kubernetes::default())
}
