name: helm
runtime: python
