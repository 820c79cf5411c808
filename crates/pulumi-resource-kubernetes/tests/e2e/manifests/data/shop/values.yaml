replicas: 1
image: testbed/ready
greeting: hello
password: none
bytes: 10000000
optional: there
hookImage: ""
