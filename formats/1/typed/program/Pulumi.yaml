name: typed
runtime: python
