"""An extension's resources, with properties that the SDK spells differently from the CRD."""

import asyncio
import json
from pathlib import Path

import pulumi
import pulumi_kubernetes as k8s

EDITION = "first-edition"

# A generated SDK makes this call, with the parameter from the schema that the release gave.
schema = json.loads(Path("out/schema.json").read_text())
extension = schema["extensionParameterization"]
package = asyncio.ensure_future(
    pulumi.runtime.register_package(
        base_provider_name=extension["baseProvider"]["name"],
        base_provider_version=extension["baseProvider"]["version"],
        base_provider_download_url="",
        package_name=schema["name"],
        package_version=schema["version"],
        base64_parameter=extension["parameter"],
        extension=True,
    )
)
crd = k8s.yaml.v2.ConfigFile("crd", file="crd.json")


def declare_widget(name: str, edition: str) -> None:
    properties = {
        "apiVersion": "extension.formats.test/v1",
        "kind": "Widget",
        "metadata": {"name": name},
        "spec": {"example_test_edition": edition, "x3d": True, "pulumi_": "renamed"},
    }
    token = f"{schema['name']}:extension.formats.test/v1:Widget"
    pulumi.CustomResource(token, name, properties, pulumi.ResourceOptions(depends_on=[crd]), package_ref=package)


declare_widget("widget", EDITION)
declare_widget("untouched", "any")
