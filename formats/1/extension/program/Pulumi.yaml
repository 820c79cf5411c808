name: extension
runtime: python
