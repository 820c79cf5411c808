config:
  kubernetes:namespace: format-1-helm
  kubernetes:runHelmHooks: "true"
