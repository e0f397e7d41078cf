"""EC2. moto keeps the instances' records, and each one really runs on a test host.

`cluster aws ec2 JSON` sets any of the faults in `Quirks`, `cluster aws instances` lists the test's
instances, `cluster aws interrupt '{"id": ...}'` takes one away as a spot interruption does, and
`cluster aws bystander '{"tags": {...}}'` launches one of somebody else's, which has to survive.
`cluster aws security-group '{"ports": [[22, 22]]}'` prints the id of a new group. It filters
nothing.
"""

import base64
import contextlib
import json
import subprocess
import threading
import time
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Optional

from core import Call, Json, Need, Service, ServiceError

SCRIPT = (Path(__file__).parent.parent / "instance").read_text()
ARN = "arn:aws:ec2:us-east-1:123456789012:"
STATE_CODES = {"pending": 0, "running": 16, "shutting-down": 32, "terminated": 48, "stopped": 80}
FORGED_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43


@dataclass
class Quirks:
    unknown_for: int = 0  # so many calls do not know of a new instance yet
    empty_pages: bool = False  # each list begins with one
    forged_key: bool = False  # the console shows a host key that the host does not have
    no_nitro: bool = False  # so there is no latest console output
    silent_console: bool = False  # its output never comes
    sold_out: list[str] = field(default_factory=list)  # instance types


@dataclass
class Instance:
    id: str
    host: str
    request: Json
    index: int
    unknown_for: int
    state: str = "pending"
    reason: str = ""
    launched: float = field(default_factory=time.time)
    ended: Optional[float] = None
    is_ending: threading.Event = field(default_factory=threading.Event)
    is_over: threading.Event = field(default_factory=threading.Event)

    def end(self, reason: str) -> None:
        if not self.is_ending.is_set():
            self.state, self.reason, self.ended = "shutting-down", reason, time.time()
            self.is_ending.set()


def tags_of(request: Json, kind: str) -> dict[str, str]:
    lists = [
        each["Tags"]
        for each in request.get("TagSpecifications", [])
        if each["ResourceType"] == kind
    ]
    return {tag["Key"]: tag.get("Value", "") for tags in lists for tag in tags}


class Ec2:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.quirks = Quirks()
        self.instances: dict[str, Instance] = {}
        self.launches: dict[str, tuple[Json, Json]] = {}  # by client token
        self.bystanders: list[str] = []
        self.launching = threading.Lock()

    def run_instances(self, call: Call) -> Json:
        request = call.params
        if len(base64.b64decode(request.get("UserData", ""))) > 16384:
            raise ServiceError("InvalidParameterValue", "User data is limited to 16384 bytes")
        if len(request["ClientToken"]) > 64:
            raise ServiceError("InvalidParameterValue", "The client token is too long")
        if request.get("DryRun"):
            return call.moto()
        with self.launching:
            if request["ClientToken"] not in self.launches:
                self.launches[request["ClientToken"]] = request, self.launch(call)
            earlier, reservation = self.launches[request["ClientToken"]]
        if earlier != request:
            raise ServiceError("IdempotentParameterMismatch", "The client token was used before")
        return reservation | {"Instances": [self.shown(each) for each in reservation["Instances"]]}

    def launch(self, call: Call) -> Json:
        request = call.params
        for instance in list(self.instances.values()):
            if instance.is_ending.is_set():
                instance.is_over.wait()
        taken = {each.host for each in self.instances.values() if not each.is_over.is_set()}
        free = [host for host in self.service.hosts if host not in taken]
        if request["MaxCount"] > len(free) or request["InstanceType"] in self.quirks.sold_out:
            text = f"We currently do not have sufficient {request['InstanceType']} capacity"
            raise ServiceError("InsufficientInstanceCapacity", text, 500)
        reservation = call.moto()
        for index, (record, host) in enumerate(zip(reservation["Instances"], free)):
            instance = Instance(record["InstanceId"], host, request, index, self.quirks.unknown_for)
            self.instances[instance.id] = instance
            threading.Thread(target=self.live, args=[instance], daemon=True).start()
        return reservation

    def live(self, instance: Instance) -> None:
        on_host = ("on", instance.host)
        script = ("bash", "-c", SCRIPT, "instance")
        try:
            user_data = base64.b64decode(instance.request.get("UserData", ""))
            self.service.cluster(*on_host, *script, "create", stdin=user_data)
            own_processes = ("unshare", "--pid", "--fork", "--mount-proc")
            command = self.service.cluster_command(*on_host, *own_processes, *script, "boot")
            with (
                (self.service.folder / instance.id).open("wb") as console,
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=console) as machine,
            ):
                if not instance.is_ending.is_set():
                    instance.state = "running"
                while not instance.is_ending.wait(0.1):
                    if machine.poll() is not None:
                        instance.end("Client.InstanceInitiatedShutdown")
            self.service.cluster(*on_host, *script, "destroy")
        finally:
            only_stops = (
                instance.reason == "Client.InstanceInitiatedShutdown"
                and instance.request.get("InstanceInitiatedShutdownBehavior") != "terminate"
            )
            instance.state = "stopped" if only_stops else "terminated"
            instance.is_over.set()

    def shown(self, record: Json) -> Json:
        instance = self.instances.get(record["InstanceId"])
        if instance is None:
            return record
        address = f"10.77.0.{100 + int(instance.host[1:])}"
        return {key: value for key, value in record.items() if not key.startswith("Public")} | {
            "State": {"Name": instance.state, "Code": STATE_CODES[instance.state]},
            "StateReason": {"Code": instance.reason, "Message": instance.reason},
            "PrivateIpAddress": address,
            "ClientToken": instance.request["ClientToken"],
            "AmiLaunchIndex": instance.index,
        }

    def is_known(self, instance_id: str) -> bool:
        instance = self.instances.get(instance_id)
        if instance is None or instance.unknown_for == 0:
            return instance is not None or instance_id in self.bystanders
        instance.unknown_for -= 1
        return False

    def require(self, ids: list[str]) -> None:
        if unknown := [each for each in ids if not self.is_known(each)]:
            text = f"The instance ID '{', '.join(unknown)}' does not exist"
            raise ServiceError("InvalidInstanceID.NotFound", text)

    def describe_instances(self, call: Call) -> Json:
        if self.quirks.empty_pages and "NextToken" not in call.params:
            return {"Reservations": [], "NextToken": "second"}
        self.require(call.params.get("InstanceIds", []))
        # moto does not know the states, so it is not given that filter.
        filters = call.params.get("Filters", [])
        states = [each["Values"] for each in filters if each["Name"] == "instance-state-name"]
        with self.launching:
            reservations = self.service.client("ec2").describe_instances(
                InstanceIds=call.params.get("InstanceIds", []),
                Filters=[each for each in filters if each["Name"] != "instance-state-name"],
            )["Reservations"]
        for reservation in reservations:
            records = [
                self.shown(each)
                for each in reservation["Instances"]
                if self.is_known(each["InstanceId"])
            ]
            reservation["Instances"] = [
                each
                for each in records
                if all(
                    any(fnmatchcase(each["State"]["Name"], name) for name in names)
                    for names in states
                )
            ]
        return {"Reservations": [each for each in reservations if each["Instances"]]}

    def terminate_instances(self, call: Call) -> Json:
        self.require(call.params["InstanceIds"])
        result = call.moto()
        for instance_id in call.params["InstanceIds"]:
            if instance_id in self.instances:
                self.instances[instance_id].end("Client.UserInitiatedShutdown")
        return result

    def get_console_output(self, call: Call) -> Json:
        instance_id = call.params["InstanceId"]
        self.require([instance_id])
        if self.quirks.no_nitro and call.params.get("Latest"):
            raise ServiceError(
                "UnsupportedOperation", "The latest output needs the Nitro hypervisor"
            )
        output = b""
        with contextlib.suppress(FileNotFoundError):
            output = (self.service.folder / instance_id).read_bytes()
        if self.quirks.silent_console:
            return {"InstanceId": instance_id}
        if self.quirks.forged_key:
            lines = output.splitlines(keepends=True)
            forged = FORGED_KEY.encode() + b"\r\n"
            output = b"".join(forged if line.startswith(b"ssh-") else line for line in lines)
        return {"InstanceId": instance_id, "Output": base64.b64encode(output).decode()}

    def needs_to_launch(self, call: Call) -> list[Need]:
        needs = [Need("ec2:RunInstances", "arn:aws:ec2:us-east-1::image/" + call.params["ImageId"])]
        tagged = [each["ResourceType"] for each in call.params.get("TagSpecifications", [])]
        for kind in sorted(
            {"instance", "volume", "network-interface", "subnet", "security-group", *tagged}
        ):
            context = {
                f"aws:RequestTag/{key}": value for key, value in tags_of(call.params, kind).items()
            }
            needs.append(Need("ec2:RunInstances", f"{ARN}{kind}/new", context))
            if kind in tagged:
                context = context | {"ec2:CreateAction": "RunInstances"}
                needs.append(Need("ec2:CreateTags", f"{ARN}{kind}/new", context))
        return needs

    def needs_on_instances(self, call: Call) -> list[Need]:
        ids = call.params.get("InstanceIds") or [call.params["InstanceId"]]
        filters = [{"Name": "resource-id", "Values": ids}]
        tags = self.service.client("ec2").describe_tags(Filters=filters)["Tags"]
        return [
            Need(
                f"ec2:{call.operation}",
                f"{ARN}instance/{each}",
                {
                    f"aws:ResourceTag/{tag['Key']}": tag["Value"]
                    for tag in tags
                    if tag["ResourceId"] == each
                },
            )
            for each in ids
        ]

    def set_quirks(self, quirks: Json) -> None:
        self.quirks = Quirks(**quirks)

    def list_instances(self, _: Json) -> str:
        names = ("id", "host", "state", "reason", "launched", "ended")
        return json.dumps(
            [
                {name: getattr(each, name) for name in names}
                | {"type": each.request["InstanceType"]}
                for each in self.instances.values()
            ]
        )

    def interrupt(self, which: Json) -> None:
        self.instances[which["id"]].end("Server.SpotInstanceTermination")

    def add_bystander(self, wish: Json) -> None:
        tags = [{"Key": key, "Value": value} for key, value in wish["tags"].items()]
        reservation = self.service.client("ec2").run_instances(
            ImageId="ami-12345678",
            MinCount=1,
            MaxCount=1,
            TagSpecifications=[{"ResourceType": "instance", "Tags": tags}],
        )
        self.bystanders.append(reservation["Instances"][0]["InstanceId"])

    def add_security_group(self, wish: Json) -> str:
        client = self.service.client("ec2")
        group: str = client.create_security_group(GroupName=str(time.time()), Description="test")[
            "GroupId"
        ]
        for low, high in wish["ports"]:
            client.authorize_security_group_ingress(
                GroupId=group, IpProtocol="tcp", FromPort=low, ToPort=high, CidrIp="10.77.0.0/24"
            )
        return group

    def leftovers(self) -> list[str]:
        """Also ends what it lists, since the hosts are wanted back."""
        lines = []
        for instance in self.instances.values():
            if not instance.is_ending.is_set() or instance.state == "stopped":
                lines.append(f"the instance {instance.id} is {instance.state}")
            instance.end("")
        for instance in self.instances.values():
            instance.is_over.wait()
        for bystander in self.bystanders:
            found = self.service.client("ec2").describe_instances(InstanceIds=[bystander])
            if found["Reservations"][0]["Instances"][0]["State"]["Name"] != "running":
                lines.append(f"the bystander {bystander} was ended")
        self.quirks, self.instances, self.launches, self.bystanders = Quirks(), {}, {}, []
        return lines


def install(service: Service) -> None:
    ec2 = Ec2(service)
    # As in a new account, the default group admits its own members and nobody else.
    client = service.client("ec2")
    for group in client.describe_security_groups(GroupNames=["default"])["SecurityGroups"]:
        rule = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": group["GroupId"]}]}
        client.authorize_security_group_ingress(GroupId=group["GroupId"], IpPermissions=[rule])
    service.handle("ec2", "RunInstances", ec2.run_instances)
    service.handle("ec2", "DescribeInstances", ec2.describe_instances)
    service.handle("ec2", "TerminateInstances", ec2.terminate_instances)
    service.handle("ec2", "GetConsoleOutput", ec2.get_console_output)
    service.resources("ec2", "RunInstances", ec2.needs_to_launch)
    service.resources("ec2", "TerminateInstances", ec2.needs_on_instances)
    service.resources("ec2", "GetConsoleOutput", ec2.needs_on_instances)
    service.control("ec2", ec2.set_quirks)
    service.control("instances", ec2.list_instances)
    service.control("interrupt", ec2.interrupt)
    service.control("bystander", ec2.add_bystander)
    service.control("security-group", ec2.add_security_group)
    service.on_leftovers(ec2.leftovers)
