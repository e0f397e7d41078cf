"""Synchronous parameter-server training over TCP, with nothing but NumPy.

Each ps owns a slice of a two-layer network's weights. In every step each worker sends it that slice
of its gradient and gets the new weights back.
"""

import argparse
import socket
import time

import numpy as np
from benchmark import (
    CLASSES,
    HIDDEN,
    LEARNING_RATE,
    PIXELS,
    Floats,
    Images,
    Labels,
    measure,
    parse_flags,
)

SPLIT = PIXELS * HIDDEN  # where the second layer's weights begin


def initial_weights() -> Floats:
    size = SPLIT + HIDDEN * CLASSES
    return np.random.default_rng(0).normal(scale=0.03, size=size).astype(np.float32)


def loss_and_gradient(weights: Floats, images: Floats, labels: Labels) -> tuple[float, Floats]:
    first = weights[:SPLIT].reshape(PIXELS, HIDDEN)
    second = weights[SPLIT:].reshape(HIDDEN, CLASSES)
    hidden = np.maximum(images @ first, 0)
    logits = hidden @ second
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    error = odds / odds.sum(axis=1, keepdims=True)
    truth = np.arange(len(labels)), labels
    loss = float(-np.log(error[truth]).mean())
    error[truth] -= 1
    error /= len(labels)
    hidden_error = (error @ second.T) * (hidden > 0)
    return loss, np.concatenate([(images.T @ hidden_error).ravel(), (hidden.T @ error).ravel()])


def address_of(endpoint: str) -> tuple[str, int]:
    host, _, port = endpoint.rpartition(":")
    return host.strip("[]"), int(port)


def without_delay(peer: socket.socket) -> socket.socket:
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return peer


def connect(endpoint: str) -> socket.socket:
    deadline = time.monotonic() + 120  # the ps may start later than this worker
    while True:
        try:
            return without_delay(socket.create_connection(address_of(endpoint)))
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def receive(peer: socket.socket, into: Floats) -> None:
    missing = into.data.cast("B")
    while missing:
        count = peer.recv_into(missing)
        if count == 0:
            raise ConnectionError("the other side left in the middle of training")
        missing = missing[count:]


def serve(flags: argparse.Namespace) -> None:
    weights = np.array_split(initial_weights(), len(flags.ps_hosts))[flags.task_index]
    host, port = address_of(flags.ps_hosts[flags.task_index])
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as listener:
        workers = [without_delay(listener.accept()[0]) for _ in flags.worker_hosts]
    gradient = np.empty_like(weights)
    for _ in range(flags.num_warmup_batches + flags.num_batches):
        for worker in workers:
            receive(worker, gradient)
            weights -= LEARNING_RATE / len(workers) * gradient
        for worker in workers:
            worker.sendall(weights.data)


def train(flags: argparse.Namespace) -> None:
    servers = [connect(endpoint) for endpoint in flags.ps_hosts]
    weights = initial_weights()
    images = Images(flags.task_index)
    batch = flags.batch_size * max(flags.num_gpus, 1)

    def step() -> float:
        loss, gradient = loss_and_gradient(weights, *images.batch(batch))
        for server, part in zip(servers, np.array_split(gradient, len(servers))):
            server.sendall(part.data)
        for server, part in zip(servers, np.array_split(weights, len(servers))):
            receive(server, part)
        return loss

    measure(step, flags, batch, len(flags.worker_hosts))


def main() -> None:
    flags = parse_flags()
    if not flags.ps_hosts or not flags.worker_hosts:
        raise SystemExit("give --ps_hosts and --worker_hosts, or let sweep start this program")
    (serve if flags.job_name == "ps" else train)(flags)


if __name__ == "__main__":
    main()
