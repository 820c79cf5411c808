"""One local chart as a Release, and as a Chart whose hooks run."""

import pulumi
import pulumi_kubernetes as k8s

NAMESPACE = pulumi.Config("kubernetes").require("namespace")
VALUES = {"password": pulumi.Output.secret("dummy-password")}

k8s.helm.v3.Release("release", name="release", chart="./site", namespace=NAMESPACE, values=VALUES)
k8s.helm.v4.Chart("chart", chart="./site", namespace=NAMESPACE, values=VALUES)
