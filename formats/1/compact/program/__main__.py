"""Compact state, which leaves out field managers and a CRD's schemas."""

import pulumi
import pulumi_kubernetes as k8s

EDITION = "first-edition"
LABELS = {EDITION: "true"}
GROUP = "compact.formats.test"

spec: k8s.apiextensions.v1.JSONSchemaPropsArgsDict = {
    "type": "object",
    "properties": {"size": {"type": "integer", "description": f"The size, in the {EDITION}."}},
}
schema: k8s.apiextensions.v1.JSONSchemaPropsArgsDict = {"type": "object", "properties": {"spec": spec}}
crd = k8s.apiextensions.v1.CustomResourceDefinition(
    "crd",
    metadata={"name": f"widgets.{GROUP}", "labels": LABELS},
    spec={
        "group": GROUP,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"open_apiv3_schema": schema}}],
    },
)
k8s.apiextensions.CustomResource(
    "widget",
    api_version=f"{GROUP}/v1",
    kind="Widget",
    metadata={"name": "widget", "labels": LABELS},
    spec={"size": 3},
    opts=pulumi.ResourceOptions(depends_on=[crd]),
)
k8s.core.v1.ConfigMap("untouched", metadata={"name": "untouched"}, data={"mode": "fast"})
