"""All-reduce training in TensorFlow, among the workers that TF_CONFIG describes."""

import tensorflow as tf
from benchmark import CLASSES, HIDDEN, LEARNING_RATE, PIXELS, Images, measure, parse_flags


def main() -> None:
    flags = parse_flags()
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    devices = len(strategy.extended.worker_devices)
    workers = strategy.num_replicas_in_sync // devices
    print(f"ranks: {strategy.num_replicas_in_sync}")
    with strategy.scope():
        layers = [
            tf.Variable(
                tf.random.normal(shape, stddev=0.03), aggregation=tf.VariableAggregation.MEAN
            )
            for shape in [(PIXELS, HIDDEN), (HIDDEN, CLASSES)]
        ]

    def train(inputs: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            logits = tf.nn.relu(inputs @ layers[0]) @ layers[1]
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        for layer, gradient in zip(layers, tape.gradient(loss, layers)):
            layer.assign_sub(LEARNING_RATE * gradient)  # averaged over all workers
        return loss

    train_everywhere = tf.function(lambda batch: strategy.run(train, batch))
    images = Images(strategy.cluster_resolver.task_id or 0)

    def step() -> float:
        batch = strategy.experimental_distribute_values_from_function(
            lambda _: tuple(map(tf.constant, images.batch(flags.batch_size)))
        )
        return float(strategy.experimental_local_results(train_everywhere(batch))[0])

    measure(step, flags, flags.batch_size * devices, workers)


if __name__ == "__main__":
    main()
