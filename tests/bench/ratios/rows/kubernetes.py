"""overhead per trial on Kubernetes, 2 nodes, against kubectl"""

import json
import time
from collections.abc import Iterator
from statistics import median

from ..figure import Figure
from ..lab import CLUSTER, Lab, NotMeasured, output_of

IMAGE = "sweep-test:1"
COMMAND = "echo total images/sec: 100"
NODES = 2
GPUS = 1
ROUNDS = 5
TRIALS = 5
BASELINE_TRIALS = 2
LABELS = {"bench": "baseline"}
OURS = ("--selector", "bench=baseline")


def baseline_pods() -> str:
    """Pods like sweep's: on separate nodes, with a GPU and a /dev/shm of their own."""
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": LABELS}}
    container = {
        "name": "main",
        "image": IMAGE,
        "command": ["sh", "-c", COMMAND],
        "resources": {"limits": {"nvidia.com/gpu": GPUS}},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }
    spec = {
        "restartPolicy": "Never",
        "affinity": {
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}
        },
        "containers": [container],
        "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}],
    }
    pods = [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": f"baseline-{rank}", "labels": LABELS},
            "spec": spec,
        }
        for rank in range(NODES)
    ]
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": pods})


def kubectl(*arguments: str, text: str = "") -> str:
    """As the administrator, since sweep's Role can neither make pods nor read their logs."""
    return output_of("kubectl", "--kubeconfig", "/etc/kubernetes/admin.conf", *arguments, text=text)


def time_baseline() -> float:
    began = time.monotonic()
    for _ in range(BASELINE_TRIALS):
        try:
            kubectl("apply", "--filename", "-", text=baseline_pods())
            kubectl(
                "wait", "pods", *OURS, "--for=jsonpath={.status.phase}=Succeeded", "--timeout=2m"
            )
            printed = kubectl("logs", *OURS)
        finally:
            kubectl("delete", "pods", *OURS)
        if printed.count("total images/sec") != NODES:
            raise NotMeasured("a pod of the baseline printed no total")
    return (time.monotonic() - began) / BASELINE_TRIALS


def time_sweep(lab: Lab, reuse: bool) -> float:
    """From start to start, with one trial at a time as in the baseline."""
    sweep = lab.run(
        "kubernetes",
        kubernetes={"max_jobs": 1},
        image=IMAGE,
        command=COMMAND,
        gpus_per_node=GPUS,
        parameters={"num_nodes": NODES, "batch_size": list(range(1, TRIALS + 1))},
        reuse=reuse,
    )
    starts = sorted(float(trial["started"]) for trial in sweep.trials())
    return (starts[-1] - starts[0]) / (len(starts) - 1)


def measure(lab: Lab) -> Iterator[Figure]:
    output_of(CLUSTER, "load", "kubernetes")
    rounds = [
        (time_baseline(), time_sweep(lab, reuse=False), time_sweep(lab, reuse=True))
        for _ in range(ROUNDS)
    ]
    old, fresh, kept = map(median, zip(*rounds, strict=True))
    yield Figure("kubectl apply, wait, logs and delete, per trial", 1000 * old, " ms")
    yield Figure("sweep, per trial", 1000 * fresh, " ms")
    yield Figure("sweep with reuse, per trial", 1000 * kept, " ms")
    yield Figure("overhead against kubectl's", fresh / old, "x", ("at most", 1.3))
    yield Figure("the same with reuse", kept / old, "x", ("at most", 0.2))
