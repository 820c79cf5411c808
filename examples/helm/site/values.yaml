image: nginx:1.29
replicas: 1
token: ""
