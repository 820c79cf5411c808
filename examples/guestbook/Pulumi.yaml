name: guestbook
description: A web front end and Redis, on the published Python SDK
runtime: python
