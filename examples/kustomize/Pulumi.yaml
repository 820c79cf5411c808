name: kustomize
description: A Kustomize base and an overlay
runtime: python
