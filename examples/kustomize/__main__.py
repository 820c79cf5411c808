"""Deploys what `kustomize build staging` prints."""

import pulumi
import pulumi_kubernetes as k8s

staging = k8s.kustomize.v2.Directory("staging", directory="staging")

pulumi.export("objects", staging.resources.apply(lambda children: len(children or [])))
