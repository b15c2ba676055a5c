"""With `VOUCH_METER` set, appends a line of JSON to that file for each invocation and each call of a service."""

import json
import os
import threading
from typing import Any

from localstack.aws.handlers import run_custom_response_handlers

FILE = os.environ.get("VOUCH_METER")
LOCK = threading.Lock()


def note(**entry: object) -> None:
    if FILE:
        with LOCK, open(FILE, "a") as file:
            file.write(json.dumps(entry) + "\n")


def note_call(_chain: Any, context: Any, response: Any) -> None:
    if context.service and context.operation:
        service = context.service.service_name
        bodies = (
            {"request": context.request.data.decode(), "response": response.data.decode()}
            if service == "dynamodb"
            else {}
        )
        note(service=service, operation=context.operation.name, **bodies)


if FILE:
    run_custom_response_handlers.append(note_call)
