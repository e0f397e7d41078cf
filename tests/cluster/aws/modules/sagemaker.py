"""SageMaker's training jobs. Each instance is a container on a test host, laid out as documented.

A job waits until enough hosts are free. It fails, and its other containers are stopped, once one
exits with an error. `cluster aws sagemaker JSON` sets any of the faults in `Quirks`,
`cluster aws jobs` lists the test's jobs, `cluster aws stop-job '{"name": ...}'` stops one as the
console does, and `cluster aws other-job '{"name": ...}'` adds one that has to survive.
"""

import contextlib
import io
import json
import queue
import re
import subprocess
import tarfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from core import Call, Json, Need, Service, ServiceError

SCRIPT = (Path(__file__).parent.parent / "training-host").read_text()
ARN = "arn:aws:sagemaker:us-east-1:123456789012:training-job/"
GROUP = "/aws/sagemaker/TrainingJobs"
STOP_SECONDS = 120


@dataclass
class Quirks:
    unknown_for: int = 0  # so many calls do not know of a new job yet
    quota: int = 100  # of instances
    failures: list[str] = field(default_factory=list)  # why the next jobs fail before they train
    unlisted: bool = False  # the list does not have the test's jobs yet
    long_history: bool = False  # a list of all the account's jobs ever is throttled
    held: bool = False  # no job gets instances
    late_names: float = 0  # the other hosts' names resolve after so many seconds
    docker: list[str] = field(default_factory=list)  # further options of the containers


@dataclass
class Job:
    name: str
    request: Json
    unknown_for: int = 0
    status: str = "InProgress"
    failure: str = ""
    phases: list[str] = field(default_factory=lambda: ["Starting"])
    hosts: list[str] = field(default_factory=list)
    created: float = field(default_factory=time.time)
    is_over: threading.Event = field(default_factory=threading.Event)

    @property
    def count(self) -> int:
        return int(self.request.get("ResourceConfig", {}).get("InstanceCount", 0))

    @property
    def folder(self) -> str:
        return f"/mnt/{self.name}"

    def summary(self) -> Json:
        return {
            "TrainingJobName": self.name,
            "TrainingJobArn": ARN + self.name,
            "CreationTime": self.created,
            "TrainingJobStatus": self.status,
            "SecondaryStatus": self.phases[-1],
        }


class ClientError(Exception):
    """The job cannot start, by the fault of its request."""


def address_of(host: str) -> str:
    return f"10.77.0.{100 + int(host[1:])}"


def tar_of(files: dict[str, bytes], folders: list[str]) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name in [*folders, *files]:
            member = tarfile.TarInfo(name)
            member.type = tarfile.REGTYPE if name in files else tarfile.DIRTYPE
            member.mode, member.size = 0o755, len(files.get(name, b""))
            tar.addfile(member, io.BytesIO(files.get(name, b"")))
    return archive.getvalue()


def as_logged(line: bytes) -> str:
    text = line.removesuffix(b"\n").decode(errors="replace")
    return re.sub(r"[\x00-\x1f]", lambda found: f"#{ord(found[0]):03o}", text) or " "


class SageMaker:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.quirks = Quirks()
        self.jobs: dict[str, Job] = {}
        self.others: set[str] = set()
        self.free = list(service.hosts)
        self.lock = threading.Lock()

    def create(self, call: Call) -> Json:
        job = Job(call.params["TrainingJobName"], call.params, self.quirks.unknown_for)
        with self.lock:
            if job.name in self.jobs:
                text = "Training job names must be unique within an AWS account and region"
                raise ServiceError("ResourceInUse", text)
            used = sum(each.count for each in self.jobs.values() if not each.is_over.is_set())
            if used + job.count > self.quirks.quota:
                raise ServiceError(
                    "ResourceLimitExceeded",
                    "The account-level service limit 'ml.c5.xlarge for training job usage' is "
                    f"{self.quirks.quota} Instances, with current utilization of {used} Instances "
                    f"and a request delta of {job.count} Instances.",
                )
            self.jobs[job.name] = job
        threading.Thread(target=self.run, args=(job,), daemon=True).start()
        return {"TrainingJobArn": ARN + job.name}

    def find(self, call: Call) -> Job:
        job = self.jobs.get(call.params["TrainingJobName"])
        if job and job.unknown_for == 0:
            return job
        if job:
            job.unknown_for -= 1
        raise ServiceError("ValidationException", "Requested resource not found.")

    def describe(self, call: Call) -> Json:
        job = self.find(call)
        steps = [{"Status": phase, "StartTime": job.created} for phase in job.phases]
        failure = {"FailureReason": job.failure} if job.status == "Failed" else {}
        return {**job.summary(), **failure, "SecondaryStatusTransitions": steps}

    def list_jobs(self, call: Call) -> Json:
        if "NextToken" not in call.params:
            return {"TrainingJobSummaries": [], "NextToken": "rest"}
        since = call.params.get("CreationTimeAfter", 0)
        if self.quirks.long_history and since < time.time() - 7 * 86400:
            raise ServiceError("ThrottlingException", "Rate exceeded")
        wanted = call.params.get("NameContains", "")
        jobs = [
            job for job in list(self.jobs.values()) if wanted in job.name and job.created > since
        ]
        jobs = [job for job in jobs if job.name in self.others or not self.quirks.unlisted]
        return {"TrainingJobSummaries": [job.summary() for job in jobs]}

    def stop(self, job: Job) -> Json:
        if job.status != "InProgress":
            text = f"The request was rejected because the training job is in status {job.status}."
            raise ServiceError("ValidationException", text)
        job.status = "Stopping"
        self.signal(job, "TERM")
        return {}

    def signal(self, job: Job, name: str) -> None:
        for host in list(job.hosts):
            words = self.service.cluster_command("on", host, "docker", "kill", "-s", name, job.name)
            subprocess.run(words, capture_output=True, check=False)

    def run(self, job: Job) -> None:
        try:
            if self.quirks.failures:
                job.failure = self.quirks.failures.pop(0)
            elif self.take_hosts(job):
                job.phases.append("Downloading")
                for rank in range(job.count):
                    self.lay_out(job, rank)
                if job.status == "InProgress":
                    self.train(job)
        except ClientError as error:
            job.failure = f"ClientError: {error}"
        finally:
            for host in job.hosts:
                self.service.cluster("on", host, "rm", "-rf", job.folder)
            with self.lock:
                self.free += job.hosts
                job.hosts = []
                ending = "Failed" if job.failure else "Completed"
                job.status = "Stopped" if job.status == "Stopping" else ending
                if job.phases[-1] != "MaxRuntimeExceeded":
                    job.phases.append(job.status)
                job.is_over.set()

    def take_hosts(self, job: Job) -> bool:
        while job.status == "InProgress":
            with self.lock:
                if len(self.free) >= job.count and not self.quirks.held:
                    job.hosts, self.free = self.free[: job.count], self.free[job.count :]
                    return True
            time.sleep(0.1)
        return False

    def objects_of(self, channel: Json, rank: int, count: int) -> dict[str, bytes]:
        source = channel["DataSource"]["S3DataSource"]
        bucket, _, prefix = source["S3Uri"].removeprefix("s3://").partition("/")
        s3 = self.service.client("s3")
        keys = [
            o["Key"] for o in s3.list_objects_v2(Bucket=bucket, Prefix=prefix).get("Contents", [])
        ]
        if not keys:
            raise ClientError(f'No S3 objects found under S3 URL "{source["S3Uri"]}"')
        if source.get("S3DataDistributionType") == "ShardedByS3Key":
            keys = keys[rank::count]
        return {
            key.removeprefix(prefix).lstrip("/") or key.rpartition("/")[2]: s3.get_object(
                Bucket=bucket, Key=key
            )["Body"].read()
            for key in keys
        }

    def names_of(self, job: Job) -> list[str]:
        return [f"{address_of(host)} algo-{rank + 1}\n" for rank, host in enumerate(job.hosts)]

    def lay_out(self, job: Job, rank: int) -> None:
        folders = ["ml/model", "ml/output/data", "ml/input/data"]
        names = self.names_of(job)
        known = [names[rank]] if self.quirks.late_names else names
        files = {"hosts": "".join(["127.0.0.1 localhost\n", *known]).encode()}
        channels = {}
        for channel in job.request.get("InputDataConfig", []):
            name = channel["ChannelName"]
            mode = channel.get(
                "InputMode", job.request["AlgorithmSpecification"]["TrainingInputMode"]
            )
            channels[name] = {"TrainingInputMode": mode}
            objects = self.objects_of(channel, rank, job.count)
            if mode == "Pipe":
                files[f"pipes/{name}"] = b"".join(objects.values())
            else:
                files |= {f"ml/input/data/{name}/{key}": data for key, data in objects.items()}
        resources = {
            "current_host": f"algo-{rank + 1}",
            "hosts": sorted(f"algo-{each + 1}" for each in range(job.count)),
            "network_interface_name": "eth0",
        }
        for name, config in {
            "hyperparameters": job.request.get("HyperParameters", {}),
            "inputdataconfig": channels,
            "resourceconfig": resources,
        }.items():
            files[f"ml/input/config/{name}.json"] = json.dumps(config).encode()
        image = job.request["AlgorithmSpecification"]["TrainingImage"]
        unpack = 'docker image inspect "$2" >/dev/null 2>&1 && mkdir "$1" && tar -xC "$1"'
        words = ["on", job.hosts[rank], "sh", "-c", unpack, "sh", job.folder, image]
        try:
            self.service.cluster(*words, stdin=tar_of(files, folders))
        except subprocess.CalledProcessError:
            raise ClientError(f"Cannot pull algorithm container {image}") from None

    def start_container(self, job: Job, host: str) -> subprocess.Popen[bytes]:
        algorithm = job.request["AlgorithmSpecification"]
        entrypoint = algorithm.get("ContainerEntrypoint", [])
        environment = {**job.request.get("Environment", {}), "TRAINING_JOB_NAME": job.name}
        words = ["--name", job.name, *self.quirks.docker]
        words += [f"--env={name}={value}" for name, value in environment.items()]
        words += [f"--entrypoint={each}" for each in entrypoint[:1]]
        words += [algorithm["TrainingImage"], *entrypoint[1:]]
        words += algorithm.get("ContainerArguments", [] if entrypoint else ["train"])
        command = self.service.cluster_command(
            "on", host, "sh", "-c", SCRIPT, "sh", job.folder, *words
        )
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)

    def train(self, job: Job) -> None:
        containers = [self.start_container(job, host) for host in job.hosts]
        job.phases.append("Training")
        began = time.time()
        lines: queue.Queue[tuple[str, Json]] = queue.Queue()

        def read(stream: str, output: IO[bytes]) -> None:
            for line in output:
                lines.put(
                    (stream, {"timestamp": int(time.time() * 1000), "message": as_logged(line)})
                )

        readers = [
            threading.Thread(
                target=read, args=(f"{job.name}/algo-{rank + 1}-{int(began)}", each.stdout)
            )
            for rank, each in enumerate(containers)
        ]
        for reader in readers:
            reader.start()
        streams: set[str] = set()
        names_at = began + self.quirks.late_names if self.quirks.late_names else None
        signalled: list[float] = []
        while any(reader.is_alive() for reader in readers) or not lines.empty():
            time.sleep(0.2)
            self.ship(lines, streams)
            if names_at and time.time() > names_at:
                names_at = None
                for host in job.hosts:
                    names = "".join(self.names_of(job)).encode()
                    self.service.cluster(
                        "on", host, "tee", "-a", f"{job.folder}/hosts", stdin=names
                    )
            self.watch(job, containers, began)
            # The signal is repeated, since a container may not have existed yet.
            is_due = not signalled or time.time() > signalled[-1] + 2
            if (job.failure or job.status == "Stopping") and is_due:
                signalled.append(time.time())
                self.signal(job, "TERM" if time.time() < signalled[0] + STOP_SECONDS else "KILL")
        for container in containers:
            container.wait()
        self.watch(job, containers, time.time())
        if job.status == "InProgress" and not job.failure:
            self.store_output(job)

    def watch(self, job: Job, containers: list[subprocess.Popen[bytes]], began: float) -> None:
        if job.status != "InProgress" or job.failure:
            return
        for container in containers:
            if container.poll():
                job.failure = f"AlgorithmError: , exit code: {container.returncode}"
        if time.time() > began + job.request["StoppingCondition"]["MaxRuntimeInSeconds"]:
            job.status = "Stopping"
            job.phases.append("MaxRuntimeExceeded")

    def ship(self, lines: queue.Queue[tuple[str, Json]], streams: set[str]) -> None:
        logs = self.service.client("logs")
        batches: dict[str, list[Json]] = {}
        for _ in range(min(lines.qsize(), 5000)):
            stream, event = lines.get()
            batches.setdefault(stream, []).append(event)
        for stream, events in batches.items():
            if stream not in streams:
                streams.add(stream)
                with contextlib.suppress(logs.exceptions.ResourceAlreadyExistsException):
                    logs.create_log_group(logGroupName=GROUP)
                logs.create_log_stream(logGroupName=GROUP, logStreamName=stream)
            logs.put_log_events(logGroupName=GROUP, logStreamName=stream, logEvents=events)

    def store_output(self, job: Job) -> None:
        job.phases.append("Uploading")
        path = job.request["OutputDataConfig"]["S3OutputPath"].removeprefix("s3://")
        bucket, _, key = f"{path}/{job.name}/output/output.tar.gz".partition("/")
        words = ["on", job.hosts[0], "tar", "-czC", f"{job.folder}/ml/output/data", "."]
        body = subprocess.check_output(self.service.cluster_command(*words))
        self.service.client("s3").put_object(Bucket=bucket, Key=key, Body=body)

    def set_quirks(self, quirks: Json) -> None:
        self.quirks = Quirks(**quirks)

    def add_other(self, arguments: Json) -> None:
        self.others.add(arguments["name"])
        self.jobs[arguments["name"]] = Job(arguments["name"], {})

    def leftovers(self) -> list[str]:
        lines = []
        for job in self.jobs.values():
            if job.name in self.others:
                lines += [f"{job.name} was stopped"] if job.status != "InProgress" else []
                continue
            if job.status == "InProgress":
                lines.append(f"training job {job.name}")
                job.status = "Stopping"
            while not job.is_over.wait(1):
                self.signal(job, "KILL")
        self.quirks, self.jobs, self.others = Quirks(), {}, set()
        return lines


def needs(call: Call) -> list[Need]:
    arn = ARN + call.params["TrainingJobName"]
    if call.operation != "CreateTrainingJob":
        return [Need(f"sagemaker:{call.operation}", arn)]
    service = {"iam:PassedToService": "sagemaker.amazonaws.com"}
    return [
        Need("sagemaker:CreateTrainingJob", arn),
        *([Need("sagemaker:AddTags", arn)] if call.params.get("Tags") else []),
        Need("iam:PassRole", call.params["RoleArn"], service),
    ]


def install(service: Service) -> None:
    own = SageMaker(service)
    service.handle("sagemaker", "CreateTrainingJob", own.create)
    service.handle("sagemaker", "DescribeTrainingJob", own.describe)
    service.handle("sagemaker", "ListTrainingJobs", own.list_jobs)
    service.handle("sagemaker", "StopTrainingJob", lambda call: own.stop(own.find(call)))
    for operation in ("CreateTrainingJob", "DescribeTrainingJob", "StopTrainingJob"):
        service.resources("sagemaker", operation, needs)
    service.control("sagemaker", own.set_quirks)
    service.control("jobs", lambda _: json.dumps([job.summary() for job in own.jobs.values()]))
    service.control("stop-job", lambda job: json.dumps(own.stop(own.jobs[job["name"]])))
    service.control("other-job", own.add_other)
    service.on_leftovers(own.leftovers)
