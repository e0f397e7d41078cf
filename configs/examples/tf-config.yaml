# TensorFlow's MultiWorkerMirroredStrategy, which finds the other workers in TF_CONFIG.
extends: cluster.yaml
launcher: tf-config
image: tensorflow/tensorflow:2.19.0-gpu
upload: [programs]
command: python3 tf_config.py --batch_size={{batch_size}}
env: {NO_GCE_CHECK: "true"}
parameters:
  batch_size: [32, 64]
  num_nodes: [1, 2]
metrics: [tf_cnn_benchmarks]
