"""Synchronous parameter-server training in TensorFlow, started like tf_cnn_benchmarks."""

import tensorflow
from benchmark import CLASSES, HIDDEN, LEARNING_RATE, PIXELS, Images, measure, parse_flags

tf = tensorflow.compat.v1


def barrier(name: str, rank: int, workers: int) -> tensorflow.Operation:
    """Ends once every worker has reached it: each hands all a token, and takes one from each."""
    with tf.device("/job:ps/task:0"):
        queues = [
            tf.FIFOQueue(2 * workers, tf.bool, shapes=[[]], shared_name=f"{name}{index}")
            for index in range(workers)
        ]
        with tf.control_dependencies([queue.enqueue(True) for queue in queues]):
            return queues[rank].dequeue_many(workers).op


def main() -> None:
    flags = parse_flags()
    rank, workers = flags.task_index, len(flags.worker_hosts)
    tf.disable_eager_execution()
    cluster = tf.train.ClusterSpec({"ps": flags.ps_hosts, "worker": flags.worker_hosts})
    server = tf.distribute.Server(cluster, job_name=flags.job_name, task_index=rank)
    if flags.job_name == "ps":
        server.join()

    device = f"/job:worker/task:{rank}"
    with tf.device(tf.train.replica_device_setter(cluster=cluster, worker_device=device)):
        inputs = tf.placeholder(tf.float32, [None, PIXELS])
        labels = tf.placeholder(tf.int64, [None])
        hidden = tf.nn.relu(inputs @ tf.get_variable("first", [PIXELS, HIDDEN]))
        logits = hidden @ tf.get_variable("second", [HIDDEN, CLASSES])
        loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
        update = tf.train.GradientDescentOptimizer(LEARNING_RATE / workers).minimize(loss)
    everyone = barrier("step", rank, workers)

    # A worker that depends only on the servers can end while the others still print.
    config = tf.ConfigProto(device_filters=["/job:ps", device])
    with tf.Session(server.target, config=config) as session:
        if rank == 0:
            session.run(tf.global_variables_initializer())
        session.run(everyone)
        images = Images(rank)
        batch = flags.batch_size * max(flags.num_gpus, 1)

        def step() -> float:
            value, _ = session.run([loss, update], dict(zip([inputs, labels], images.batch(batch))))
            session.run(everyone)
            return float(value)

        measure(step, flags, batch, workers)


if __name__ == "__main__":
    main()
