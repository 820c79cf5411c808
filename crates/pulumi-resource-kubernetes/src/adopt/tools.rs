//! Recognising the tools that may still manage an object.

use kube_types::{Object, fields};
use serde_json::Value as Json;

pub(super) struct Tool {
    name: &'static str,
    /// How the names of its field managers start.
    managers: &'static [&'static str],
    /// The labels and annotations that it leaves.
    marks: &'static [&'static str],
    /// How to make it let go.
    release: &'static str,
}

const TOOLS: [Tool; 4] = [
    Tool {
        name: "Terraform",
        managers: &["Terraform", "HashiCorp", "terraform", "OpenTofu"],
        marks: &[],
        release: "Remove it from the configuration with a `removed` block or `terraform state rm`",
    },
    Tool {
        name: "Helm",
        managers: &["helm"],
        marks: &["meta.helm.sh/release-name"],
        release: "Import the Release instead, or annotate the object `helm.sh/resource-policy: keep` before uninstalling",
    },
    Tool {
        name: "Argo CD",
        managers: &["argocd"],
        marks: &[
            "argocd.argoproj.io/tracking-id",
            "argocd.argoproj.io/instance",
        ],
        release: "Take it out of its Application with pruning turned off",
    },
    Tool {
        name: "Flux",
        managers: &["kustomize-controller", "helm-controller"],
        marks: &[
            "kustomize.toolkit.fluxcd.io/name",
            "helm.toolkit.fluxcd.io/name",
        ],
        release: "Take it out of its Kustomization or HelmRelease with pruning turned off",
    },
];

pub(super) fn of_manager(manager: &str) -> Option<&'static Tool> {
    TOOLS
        .iter()
        .rfind(|tool| tool.managers.iter().any(|start| manager.starts_with(start)))
}

/// What to tell somebody who imports this object, if another tool has a hand in it.
pub(super) fn warning(live: &Json) -> Option<String> {
    let is_marked = |mark: &&str| {
        live.annotation(mark).is_some() || live["metadata"]["labels"].get(mark).is_some()
    };
    let writes = |tool: &Tool| {
        let entries = fields::entries(live).filter(|entry| !entry.is_subresource());
        entries
            .filter_map(|entry| of_manager(entry.manager()))
            .any(|found| found.name == tool.name)
    };
    let found: Vec<_> = TOOLS
        .iter()
        .filter(|tool| tool.marks.iter().any(is_marked) || writes(tool))
        .collect();
    // Argo CD and Flux come last, and drive Helm when both have left their marks.
    let release = found.last()?.release;
    let names = found
        .iter()
        .map(|tool| tool.name)
        .collect::<Vec<_>>()
        .join(" and ");
    Some(format!(
        "{} {} is also managed by {names}, which may undo Pulumi's changes or delete it. {release}.",
        live.kind(),
        live.qualified_name(),
    ))
}
