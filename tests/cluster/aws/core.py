"""The core of the AWS service of the test cluster.

A request is checked against botocore's model and the manual's IAM policy, logged, and then given to
its handler, or to moto if it has none. Each file in modules/ has an `install(service)` that adds
handlers. These run on a thread each, with no lock held.
"""

import json
import os
import re
import subprocess
import threading
import traceback
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Callable, Optional

import boto3
import botocore.session
import wire
from botocore.awsrequest import AWSResponse
from botocore.parsers import create_parser
from moto.core.botocore_stubber import MockRawResponse
from moto.moto_server.werkzeug_app import create_backend_app
from policy import Need, is_allowed
from werkzeug.test import Client
from werkzeug.wrappers import Request, Response
from wire import Json

__all__ = ["Call", "Json", "Need", "Service", "ServiceError"]

_moto_lock = threading.RLock()  # moto's state is not safe for threads
_botocore = botocore.session.get_session()


class ServiceError(Exception):
    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(f"{code}: {message}")
        self.code, self.message, self.status = code, message, status


@cache
def _model_of(service: str) -> Any:
    return _botocore.get_service_model(service)


@cache
def _moto_of(service: str) -> Any:
    return Client(create_backend_app(service))


def _ask_moto(service: str, method: str, url: str, headers: Any, body: Any) -> Any:
    kept = {name: value for name, value in headers.items() if name.lower() != "host"}
    with _moto_lock:
        return _moto_of(service).open(url, method=method, headers=kept, data=body)


@dataclass
class Call:
    service: str
    operation: str
    params: Json
    body: bytes
    request: Request

    def forward(self) -> Response:
        """Returns moto's response as it is."""
        request = self.request
        url = request.environ["RAW_URI"]
        answer = _ask_moto(self.service, request.method, url, request.headers, self.body)
        response = Response(answer.get_data(), answer.status_code)
        response.headers.update(answer.headers)
        return response

    def moto(self) -> Json:
        """Returns moto's response by the model's names, or raises its error."""
        answer = self.forward()
        model = _model_of(self.service)
        protocol = "json" if "X-Amz-Target" in self.request.headers else model.protocol
        raw = {"status_code": answer.status_code, "headers": {}, "body": answer.data}
        shape = model.operation_model(self.operation).output_shape
        result: Json = create_parser(protocol).parse(raw, shape)
        del result["ResponseMetadata"]
        if answer.status_code >= 300:
            error = result["Error"]
            raise ServiceError(error["Code"], error["Message"], answer.status_code)
        return result


class Service:
    def __init__(self) -> None:
        self._state = Path(os.environ["SWEEP_CLUSTER"])
        self.folder = self._state / "aws"
        self.hosts = (self._state / "hosts").read_text().split()
        self.controls: dict[str, Callable[[Json], Optional[str]]] = {
            "requests": lambda _: "".join(json.dumps(each) + "\n" for each in self._log),
            "fault": lambda fault: self._faults.append(fault),
            "heal": lambda _: self._heal(),
            "leftovers": lambda _: self._list_leftovers(),
            "scrub": lambda _: self._scrub(),
        }
        self._handlers: dict[tuple[str, str], Callable[[Call], Json]] = {}
        self._needs: dict[tuple[str, str], Callable[[Call], list[Need]]] = {}
        self._listers: list[Callable[[], list[str]]] = []
        self._scrubbers: list[Callable[[], None]] = []
        self._clients: dict[str, Any] = {}
        self._log: list[Json] = []
        self._faults: list[Json] = []
        self._mistakes: list[str] = []
        self._lock = threading.Lock()
        self._healed = threading.Event()

    def handle(self, service: str, operation: str, handler: Callable[[Call], Json]) -> None:
        self._handlers[service, operation] = handler

    def resources(self, service: str, operation: str, needs: Callable[[Call], list[Need]]) -> None:
        """Says which rights an operation needs, if not just the action of its own name."""
        self._needs[service, operation] = needs

    def control(self, name: str, function: Callable[[Json], Optional[str]]) -> None:
        """Adds `cluster aws NAME [JSON]`."""
        self.controls[name] = function

    def on_leftovers(self, function: Callable[[], list[str]]) -> None:
        """The function undoes its module's faults, and returns a line for each thing left."""
        self._listers.append(function)

    def on_scrub(self, function: Callable[[], None]) -> None:
        self._scrubbers.append(function)

    def client(self, service: str) -> Any:
        """Returns a boto3 client that reaches moto with no check, log or fault between."""

        def send(request: Any, **_: Any) -> AWSResponse:
            body = request.body.read() if hasattr(request.body, "read") else request.body
            headers = {
                k: v.decode() if isinstance(v, bytes) else v for k, v in request.headers.items()
            }
            answer = _ask_moto(service, request.method, request.url, headers, body)
            raw = MockRawResponse(answer.get_data())
            return AWSResponse(request.url, answer.status_code, dict(answer.headers), raw)

        with _moto_lock:
            if service not in self._clients:
                session = boto3.Session("admin", "made-up", region_name="us-east-1")
                self._clients[service] = session.client(service, endpoint_url="http://localhost")
                self._clients[service].meta.events.register("before-send", send)
            return self._clients[service]

    def cluster_command(self, *arguments: str) -> list[str]:
        return [str(Path(__file__).parent.parent / "cluster"), *arguments]

    def cluster(self, *arguments: str, stdin: bytes = b"") -> str:
        command = self.cluster_command(*arguments)
        return subprocess.run(
            command, input=stdin, stdout=subprocess.PIPE, check=True
        ).stdout.decode()

    def answer(self, request: Request) -> Response:
        scope = re.search(r"Credential=(\w+)/\d+/[^/]+/([^/]+)/", request.headers["Authorization"])
        assert scope
        user, service = scope.groups()
        operation, params = wire.read_request(_model_of(service), request)
        call = Call(service, operation, params, request.get_data(), request)
        entry: Json = {"service": service, "operation": operation, "params": params, "error": None}
        try:
            self._check(call, user)
            return self._carry_out(call, entry)
        except ServiceError as error:
            entry["error"] = error.code
            self._record(entry)
            return wire.write_error(service, error.code, error.message, error.status)
        except Exception:
            self._mistakes.append(f"the service failed: {traceback.format_exc()}")
            raise

    def _record(self, entry: Json) -> None:
        if not any(each is entry for each in self._log):
            self._log.append(entry)

    def _check(self, call: Call, user: str) -> None:
        shape = _model_of(call.service).operation_model(call.operation).input_shape
        if call.service != "s3" and shape:
            faults = "; ".join(wire.faults_in(shape, call.params, call.operation))
            if faults:
                self._mistakes.append(f"an invalid request: {faults}")
                raise ServiceError("ValidationException", faults)
        if user == "admin":
            return
        needs = self._needs.get((call.service, call.operation))
        for need in needs(call) if needs else [Need(f"{call.service}:{call.operation}")]:
            if is_allowed(need):
                continue
            codes = {"ec2": "UnauthorizedOperation", "s3": "AccessDenied"}
            text = (
                f"User: {user} is not authorized to perform: {need.action} on resource: {need.arn}"
            )
            raise ServiceError(codes.get(call.service, "AccessDeniedException"), text, 403)

    def _carry_out(self, call: Call, entry: Json) -> Response:
        healed = self._healed
        fault = self._fault_for(call.operation)
        error = ServiceError(
            fault.get("code", ""), fault.get("message", "a fault"), fault.get("status", 400)
        )
        if error.code and not fault.get("after"):
            raise error
        if handler := self._handlers.get((call.service, call.operation)):
            operation = _model_of(call.service).operation_model(call.operation)
            response = wire.write_response(operation, handler(call))
        else:
            response = call.forward()
        self._record(entry)
        if fault.get("hold"):
            healed.wait()
        if error.code:
            raise error
        return response

    def _fault_for(self, operation: str) -> Json:
        """A fault has an `operation` or "*", and a `code` with `message` and `status`, or `hold`.

        It lets `skip` requests pass, and then hits `times` of them. With `after`, the work is done
        before the error. With `hold`, the work is done and the answer waits for `heal`.
        """
        with self._lock:
            for fault in self._faults:
                if fault["operation"] not in (operation, "*") or fault.get("times") == 0:
                    continue
                if fault.get("skip"):
                    fault["skip"] -= 1
                    continue
                fault["times"] = fault.get("times", -1) - 1
                return fault
        return {}

    def _heal(self) -> None:
        self._faults.clear()
        self._healed, healed = threading.Event(), self._healed
        healed.set()

    def _list_leftovers(self) -> str:
        self._heal()
        lines = [line for lister in self._listers for line in lister()] + self._mistakes
        self._log, self._mistakes = [], []
        return "".join(f"AWS: {line}\n" for line in lines)

    def _scrub(self) -> None:
        for scrubber in self._scrubbers:
            scrubber()
