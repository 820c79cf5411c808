"""One chart, deployed in both ways."""

import pulumi
import pulumi_kubernetes as k8s

namespace = k8s.core.v1.Namespace("sites", metadata={"name": "helm-example"})
token = pulumi.Config().get_secret("token") or pulumi.Output.secret("change-me")

# Pulumi manages each object. The token stays secret in the Deployment that it lands in.
k8s.helm.v4.Chart(
    "blog",
    chart="./site",
    namespace="helm-example",
    values={"token": token},
    opts=pulumi.ResourceOptions(depends_on=[namespace]),
)

# Helm manages the objects, and `helm list` shows the release. Edit the chart, and the preview lists what changes.
shop = k8s.helm.v3.Release(
    "shop",
    name="shop",
    chart="./site",
    namespace=namespace.metadata.name,
    values={"token": token, "replicas": 2},
)

pulumi.export("revision", shop.status.revision)
