name: objects
runtime: python
