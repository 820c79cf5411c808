config:
  kubernetes:compactState: "true"
  kubernetes:namespace: format-1-compact
