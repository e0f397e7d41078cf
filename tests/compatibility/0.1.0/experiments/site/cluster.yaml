servers: ["gpu[01-02]", {host: alice@gpu09:2222, address: 10.1.0.9, gpus: [0, 1, 2, 3]}]
image: trainer:1
runtime: docker
gpus_per_node: 2
