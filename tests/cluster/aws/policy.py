"""Holds requests to the IAM policies that the manual gives."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

DOCS = Path(__file__).resolve().parents[3] / "docs"


@dataclass
class Need:
    """One right that a request needs. The ARN "*" stands for whichever resource is allowed."""

    action: str
    arn: str = "*"
    context: Mapping[str, str] = field(default_factory=dict)


def is_allowed(need: Need) -> bool:
    effects = {each["Effect"] for each in _statements() if _applies(each, need)}
    return effects == {"Allow"}


def _statements() -> list[dict[str, Any]]:
    pages = [DOCS / "ec2.md", DOCS / "sagemaker.md"]
    text = "".join(page.read_text() for page in pages if page.exists())
    blocks = re.findall(r"^```json\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [
        each
        for block in blocks
        if '"Statement"' in block
        for each in json.loads(block)["Statement"]
    ]


def _listed(value: Any) -> list[str]:
    return value if isinstance(value, list) else [value]


def _is_like(text: str, patterns: Any) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in _listed(patterns))


def _applies(statement: dict[str, Any], need: Need) -> bool:
    return (
        _is_like(need.action, statement["Action"])
        and (need.arn == "*" or _is_like(need.arn, statement["Resource"]))
        and all(
            _holds(test, need.context.get(key), wanted)
            for test, keys in statement.get("Condition", {}).items()
            for key, wanted in keys.items()
        )
    )


def _holds(test: str, value: Any, wanted: Any) -> bool:
    return {
        "Null": (value is None) == (wanted == "true"),
        "StringEquals": value in _listed(wanted),
        "StringLike": value is not None and _is_like(value, wanted),
    }[test]
