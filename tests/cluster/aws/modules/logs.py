"""CloudWatch Logs. moto keeps the events, and this module hands them out as awkwardly as AWS may.

`cluster aws logs JSON` sets any of the faults in `Quirks`.
"""

import time
from dataclasses import dataclass

from core import Call, Json, Need, Service, ServiceError

ARN = "arn:aws:logs:us-east-1:123456789012:log-group:"


@dataclass
class Quirks:
    page_size: int = 10000
    empty_pages: bool = False  # one comes before each page
    late: float = 0  # every third event, and all of algo-2's, shows only after so many seconds
    lost: str = ""  # an event that holds this text never shows


class Logs:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.quirks = Quirks()

    def is_visible(self, event: Json) -> bool:
        is_slow = int(event["eventId"]) % 3 == 0 or "/algo-2-" in event["logStreamName"]
        if is_slow and time.time() < event["ingestionTime"] / 1000 + self.quirks.late:
            return False
        return not self.quirks.lost or self.quirks.lost not in event["message"]

    def stored(self, request: Json) -> list[Json]:
        client = self.service.client("logs")
        group = request["logGroupName"]
        try:
            streams = client.describe_log_streams(
                logGroupName=group, logStreamNamePrefix=request["logStreamNamePrefix"]
            )["logStreams"]
        except client.exceptions.ResourceNotFoundException:
            text = "The specified log group does not exist."
            raise ServiceError("ResourceNotFoundException", text) from None
        if not streams:
            return []
        pages = client.get_paginator("filter_log_events").paginate(
            logGroupName=group,
            logStreamNames=[each["logStreamName"] for each in streams],
            startTime=request.get("startTime", 0),
        )
        return [event for page in pages for event in page["events"]]

    def filter(self, call: Call) -> Json:
        """A token is the place of the last event, so it passes over one that comes late."""

        def place(event: Json) -> tuple[int, int]:
            return event["timestamp"], int(event["eventId"])

        stamp, number, kind = call.params.get("nextToken", "0/-1/empty").split("/")
        if self.quirks.empty_pages and kind == "empty":
            return {"events": [], "nextToken": f"{stamp}/{number}/full"}
        events = sorted(filter(self.is_visible, self.stored(call.params)), key=place)
        rest = [event for event in events if place(event) > (int(stamp), int(number))]
        page = rest[: self.quirks.page_size]
        if page == rest:
            return {"events": page}
        return {"events": page, "nextToken": "{}/{}/empty".format(*place(page[-1]))}

    def set_quirks(self, quirks: Json) -> None:
        self.quirks = Quirks(**quirks)

    def leftovers(self) -> list[str]:
        self.quirks = Quirks()
        return []


def install(service: Service) -> None:
    logs = Logs(service)
    service.handle("logs", "FilterLogEvents", logs.filter)
    service.resources(
        "logs",
        "FilterLogEvents",
        lambda call: [
            Need("logs:FilterLogEvents", f"{ARN}{call.params['logGroupName']}:log-stream:")
        ],
    )
    service.control("logs", logs.set_quirks)
    service.on_leftovers(logs.leftovers)
