name: manifests
description: Existing YAML files, deployed as they are
runtime: python
