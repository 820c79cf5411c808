name: example
runtime: yaml
resources:
  greeting:
    type: file:File
    properties:
      path: greeting.txt
      content: Hello from Rust
outputs:
  size: ${greeting.size}
