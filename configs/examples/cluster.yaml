# What the examples share. Put your own hosts here, or override them with --servers.
servers: ["gpu[01-02]"]
gpus_per_node: 1
timeout: 30m
