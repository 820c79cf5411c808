name: compact
runtime: python
