"""Runs the AWS service of the test cluster: serve.py ADDRESS PORT."""

import importlib
import json
import logging
import sys
from pathlib import Path
from typing import Any

from core import Service
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response


def main() -> None:
    service = Service()
    for file in sorted((Path(__file__).parent / "modules").glob("*.py")):
        importlib.import_module(f"modules.{file.stem}").install(service)

    def application(environment: dict[str, Any], start_response: Any) -> Any:
        request = Request(environment)
        if request.path.startswith("/control/") and "Authorization" not in request.headers:
            control = service.controls[request.path.removeprefix("/control/")]
            response = Response(control(json.loads(request.get_data())) or "")
        else:
            response = service.answer(request)
        return response(environment, start_response)

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    make_server(sys.argv[1], int(sys.argv[2]), application, threaded=True).serve_forever()


main()
