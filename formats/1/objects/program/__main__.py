"""Objects under both kinds of apply, Patches and a claim."""

import os

import pulumi
import pulumi_kubernetes as k8s

EDITION = "first-edition"
# The edition is a key, so an update has to remove a field that the release set.
LABELS = {EDITION: "true"}
NAMESPACE = pulumi.Config("kubernetes").require("namespace")


def declare_objects(prefix: str, provider: k8s.Provider | None) -> None:
    options = pulumi.ResourceOptions(provider=provider)
    k8s.core.v1.ConfigMap(f"{prefix}-autonamed", metadata={"labels": LABELS}, data={"mode": "fast"}, opts=options)
    k8s.core.v1.ConfigMap(
        f"{prefix}-untouched", metadata={"name": f"{prefix}-untouched"}, data={"mode": "fast"}, opts=options
    )
    # The release updates this one, which under server-side apply gives it another field manager than a create does.
    labels = {"draft": "true"} if os.environ.get("DRAFT") == "true" else LABELS
    k8s.core.v1.ConfigMap(f"{prefix}-revised", metadata={"name": f"{prefix}-revised", "labels": labels}, opts=options)
    k8s.core.v1.Secret(
        f"{prefix}-login",
        metadata={"name": f"{prefix}-login", "labels": LABELS},
        string_data={"password": "dummy-password"},
        opts=options,
    )
    container: k8s.core.v1.ContainerArgsDict = {
        "name": "main",
        "image": "example.test/database:1",
        "env": [{"name": "PASSWORD", "value": pulumi.Output.secret("dummy-password")}],
        "resources": {"requests": {"cpu": "0.5"}},
    }
    k8s.apps.v1.StatefulSet(
        f"{prefix}-database",
        metadata={"name": f"{prefix}-database", "labels": LABELS},
        spec={
            "service_name": "database",
            "selector": {"match_labels": {"app": prefix}},
            "template": {"metadata": {"labels": {"app": prefix}}, "spec": {"containers": [container]}},
        },
        opts=options,
    )
    group = f"{prefix}.formats.test"
    version: k8s.apiextensions.v1.CustomResourceDefinitionVersionArgsDict = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"open_apiv3_schema": {"type": "object", "x_kubernetes_preserve_unknown_fields": True}},
    }
    crd = k8s.apiextensions.v1.CustomResourceDefinition(
        f"{prefix}-crd",
        metadata={"name": f"widgets.{group}", "labels": LABELS},
        spec={
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [version],
        },
        opts=options,
    )
    k8s.apiextensions.CustomResource(
        f"{prefix}-widget",
        api_version=f"{group}/v1",
        kind="Widget",
        metadata={"name": f"{prefix}-widget", "labels": LABELS},
        spec={"size": 3},
        opts=pulumi.ResourceOptions(provider=provider, depends_on=[crd]),
    )


declare_objects("server", None)
declare_objects("client", k8s.Provider("client-side", namespace=NAMESPACE, enable_server_side_apply=False))

k8s.core.v1.ConfigMapPatch("patch", metadata={"name": "theirs"}, data={EDITION: "true"})
k8s.core.v1.ConfigMapPatch("patch-untouched", metadata={"name": "theirs"}, data={"untouched": "true"})

# A rename that is half done: the state holds both resources, and the object bears the new one's claim.
previous_owners = []
if EDITION.startswith("first"):
    previous_owners.append(k8s.core.v1.ConfigMap("previous-owner", metadata={"name": "claimed"}, data={"mode": "fast"}))
upserting = k8s.Provider("upserting", namespace=NAMESPACE, upsert_existing_objects=True)
k8s.core.v1.ConfigMap(
    "claimant",
    metadata={"name": "claimed"},
    data={"mode": "fast"},
    opts=pulumi.ResourceOptions(provider=upserting, depends_on=previous_owners),
)
