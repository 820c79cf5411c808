name: helm
description: One local chart, as a Chart and as a Release
runtime: python
