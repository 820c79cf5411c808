"""Deploys a folder of manifests. Each object becomes a resource, and the Namespace comes first."""

import pulumi
import pulumi_kubernetes as k8s

app = k8s.yaml.v2.ConfigGroup("app", files=["app/*.yaml"])

pulumi.export("objects", app.resources.apply(lambda children: len(children or [])))
