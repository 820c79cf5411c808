name: shop
runtime: yaml
description: Deploys a platform App to the current cluster. Run `pulumi config set --secret token` first.
config:
  token:
    type: string
    secret: true
resources:
  cluster:
    type: pulumi:providers:kubernetes
  release:
    type: kubernetes:core/v1:ConfigMap
    options:
      provider: ${cluster}
  shop:
    type: platform:App
    properties:
      namespace: shop
      spec:
        project: default
        destination:
          name: in-cluster
          namespace: shop
        info:
          - name: release
            value: ${release.id}
        source:
          repoURL: https://git.example/shop.git
          helm:
            parameters:
              - name: token
                value: ${token}
    options:
      dependsOn:
        - ${release}
      providers:
        - ${cluster}
outputs:
  application: ${shop.application}
