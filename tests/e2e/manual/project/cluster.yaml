servers: ["gpu[01-04]"]
image: trainer:1
