name: command
runtime: python
