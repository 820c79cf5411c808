apiVersion: v1
data:
  boolean: "yes"
  empty: ""
  lines: |
    one
      two
  long: a sentence that is long enough to be folded, a sentence that is long enough
    to be folded, a sentence that is long enough to be folded, and then ends
  number: "0123"
  unicode: smörgås
kind: ConfigMap
metadata:
  annotations:
    pulumi.com/autonamed: "true"
  labels:
    edition: first-edition
  name: autonamed-1df74822
  namespace: shop
