config:
  kubernetes:renderYamlToDirectory: out
