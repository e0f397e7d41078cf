"""S3, which moto serves. This module says which rights a request needs, and finds what is left.

There is one bucket, called `bucket`. `cluster aws put '{"KEY": "TEXT", ...}'` fills it for a test,
and `cluster aws objects` lists it. A run may leave only the output of its jobs there.
"""

import json

from core import Call, Json, Need, Service

BUCKET = "bucket"


def needs(call: Call) -> list[Need]:
    arn = f"arn:aws:s3:::{call.params['Bucket']}"
    if call.operation == "ListObjectsV2":
        return [Need("s3:ListBucket", arn, {"s3:prefix": call.params.get("prefix", "")})]
    return [Need(f"s3:{call.operation}", f"{arn}/{call.params['Key']}")]


def install(service: Service) -> None:
    given: set[str] = set()
    service.client("s3").create_bucket(Bucket=BUCKET)

    def keys() -> list[str]:
        listing = service.client("s3").list_objects_v2(Bucket=BUCKET)
        return [each["Key"] for each in listing.get("Contents", [])]

    def put(objects: Json) -> None:
        for key, text in objects.items():
            service.client("s3").put_object(Bucket=BUCKET, Key=key, Body=text.encode())
            given.add(key)

    def leftovers() -> list[str]:
        left = [key for key in keys() if key not in given and not key.endswith("/output.tar.gz")]
        lost = sorted(given - set(keys()))
        for key in keys():
            service.client("s3").delete_object(Bucket=BUCKET, Key=key)
        given.clear()
        return [f"object {key}" for key in left] + [f"object {key} is gone" for key in lost]

    for operation in ("PutObject", "DeleteObject", "ListObjectsV2"):
        service.resources("s3", operation, needs)
    service.control("put", put)
    service.control("objects", lambda _: json.dumps(keys()))
    service.on_leftovers(leftovers)
