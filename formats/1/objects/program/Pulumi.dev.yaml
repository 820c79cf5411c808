config:
  kubernetes:namespace: format-1-objects
