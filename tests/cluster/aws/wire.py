"""Reads requests and writes responses in the protocols that botocore's models name."""

import base64
import json
import re
from datetime import datetime, timezone
from typing import Any
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

from werkzeug.wrappers import Request, Response

Json = dict[str, Any]


def read_request(model: Any, request: Request) -> tuple[str, Json]:
    """Returns the operation and its parameters. Of S3's, only those in the URL are read."""
    if "X-Amz-Target" in request.headers:
        return request.headers["X-Amz-Target"].rpartition(".")[2], json.loads(request.get_data())
    if model.service_name == "s3":
        return _read_s3(request)
    fields = dict(parse_qsl(request.get_data(as_text=True), keep_blank_values=True))
    shape = model.operation_model(fields["Action"]).input_shape
    return fields["Action"], _from_query(shape, "", fields) or {}


def _read_s3(request: Request) -> tuple[str, Json]:
    bucket, _, key = request.path[1:].partition("/")
    params = {"Bucket": bucket, **({"Key": key} if key else {}), **request.args}
    if "uploads" in params or "uploadId" in params:
        return "PutObject", params  # which is the right that a multipart upload needs
    if request.method == "GET" and not key:
        return "ListObjectsV2", params
    if request.method == "PUT" and not key:
        return "CreateBucket", params
    if request.method == "POST":
        return "DeleteObjects", params
    return request.method.title() + ("Object" if key else "Bucket"), params


def _from_query(shape: Any, prefix: str, fields: dict[str, str]) -> Any:
    if prefix and not any(key == prefix or key.startswith(prefix + ".") for key in fields):
        return None
    if shape.type_name == "structure":
        values = {}
        for name, member in shape.members.items():
            sent = member.serialization.get("queryName") or member.serialization.get("name", name)
            sent = f"{prefix}.{sent[0].upper()}{sent[1:]}".lstrip(".")
            if (value := _from_query(member, sent, fields)) is not None:
                values[name] = value
        return values
    if shape.type_name == "list":
        items: list[Any] = []
        while (item := _from_query(shape.member, f"{prefix}.{len(items) + 1}", fields)) is not None:
            items.append(item)
        return items
    if shape.type_name in ("integer", "long"):
        return int(fields[prefix])
    return fields[prefix] == "true" if shape.type_name == "boolean" else fields[prefix]


def faults_in(shape: Any, value: Any, path: str) -> list[str]:
    """Says where a value breaks its shape, which includes what the aws program does not check."""
    kinds: dict[str, Any] = {"structure": dict, "map": dict, "list": list, "string": str}
    kinds |= {"integer": int, "long": int, "boolean": bool}
    if not isinstance(value, kinds.get(shape.type_name, object)):
        return [f"{path} is no {shape.type_name}"]
    rules = shape.metadata
    size = len(value) if isinstance(value, (str, list, dict)) else value
    found = []
    if size < rules.get("min", size) or size > rules.get("max", size):
        found.append(f"{path} has the size {size}, outside {rules.get('min')}..{rules.get('max')}")
    if "enum" in rules and value not in rules["enum"]:
        found.append(f"{path} is none of the allowed values")
    if "pattern" in rules and not _matches(rules["pattern"], value):
        found.append(f"{path} does not match {rules['pattern']}")
    if shape.type_name == "structure":
        found += [
            f"{path}.{name} is missing" for name in rules.get("required", []) if name not in value
        ]
        for name, member in value.items():
            known = shape.members.get(name)
            found += (
                faults_in(known, member, f"{path}.{name}")
                if known
                else [f"{path}.{name} is unknown"]
            )
    elif shape.type_name == "list":
        for index, item in enumerate(value):
            found += faults_in(shape.member, item, f"{path}.{index}")
    elif shape.type_name == "map":
        for key, item in value.items():
            found += faults_in(shape.key, key, f"the key {path}.{key}")
            found += faults_in(shape.value, item, f"{path}.{key}")
    return found


def _matches(pattern: str, text: str) -> bool:
    # The models' patterns are Java's, and use these classes only inside brackets.
    for name, ours in {"L": r"\w", "N": r"\d", "Z": " ", "M": "", "Alnum": "a-zA-Z0-9"}.items():
        pattern = pattern.replace(rf"\p{{{name}}}", ours)
    return re.fullmatch(pattern, text) is not None


def write_response(operation: Any, result: Json) -> Response:
    if operation.service_model.service_name != "ec2":
        return Response(json.dumps(result, default=_plain), mimetype="application/x-amz-json-1.1")
    body = _to_xml(operation.output_shape, result) if operation.output_shape else ""
    return Response(f"<Response>{body}</Response>", mimetype="text/xml")


def _plain(value: Any) -> Any:
    return value.timestamp() if isinstance(value, datetime) else base64.b64encode(value).decode()


def _to_xml(shape: Any, value: Any) -> str:
    if shape.type_name == "structure":
        return "".join(
            _element(member.serialization.get("name", name), _to_xml(member, value[name]))
            for name, member in shape.members.items()
            if name in value
        )
    if shape.type_name == "list":
        name = shape.member.serialization.get("name", "member")
        return "".join(_element(name, _to_xml(shape.member, item)) for item in value)
    if isinstance(value, datetime):
        return value.astimezone(timezone.utc).isoformat()
    return str(value).lower() if isinstance(value, bool) else escape(str(value))


def _element(name: str, content: str) -> str:
    return f"<{name}>{content}</{name}>"


def write_error(service: str, code: str, message: str, status: int) -> Response:
    if service not in ("ec2", "s3", "sts"):
        return Response(json.dumps({"__type": code, "message": message}), status)
    body = _element("Error", _element("Code", code) + _element("Message", escape(message)))
    if service == "ec2":
        body = _element("Response", _element("Errors", body))
    return Response(_element("ErrorResponse", body) if service == "sts" else body, status)
