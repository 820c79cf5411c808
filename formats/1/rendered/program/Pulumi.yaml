name: rendered
runtime: python
