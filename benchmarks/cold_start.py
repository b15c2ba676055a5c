"""From a function's process start to its first answer, which takes one call of STS and one of DynamoDB.

A mock on loopback answers at once, so that only the function's own time counts.
"""

import contextlib
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import median, report

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "infra/localstack/plugin"))
from vouch_localstack.runtime_api import Invocation, RuntimeApi  # noqa: E402

SESSION = b"""<AssumeRoleResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleResult><Credentials>
<AccessKeyId>test</AccessKeyId><SecretAccessKey>test</SecretAccessKey><SessionToken>test</SessionToken>
<Expiration>2099-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"""
ROLE = "arn:aws:iam::000000000000:role/data"
SETTINGS = {
    **dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_LAMBDA_FUNCTION_NAME"], "test"),
    **dict.fromkeys(["VOUCH_TABLE", "VOUCH_BUCKET", "VOUCH_DROP_BUCKET"], "vouch"),
    **dict.fromkeys(["AWS_REGION", "AWS_DEFAULT_REGION"], "us-east-1"),
    **dict.fromkeys(["AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "AWS_LAMBDA_FUNCTION_VERSION", "VOUCH_MAX_QUEUE_DEPTH"], "128"),
    **{"_HANDLER": "create_key", "VOUCH_DATA_ROLE": ROLE, "VOUCH_QUEUES": "{}"},
    **{"AWS_EC2_METADATA_DISABLED": "true", "VOUCH_ALLOW_PRIVATE_WEBHOOKS": "false"},
}


class Services(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        body = SESSION if b"AssumeRole" in self.rfile.read(int(self.headers["Content-Length"])) else b"{}"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        # Each function is killed with its connection open.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Only the times matter."""


def first_answer_ms(command: list[str], port: int) -> float:
    api = RuntimeApi()
    api.invocations.put(Invocation("1", ROLE, b'{"workspace": "acme"}', time.time() + 30))
    addresses = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{api.server_port}",
    }
    began = time.perf_counter()
    process = subprocess.Popen(command, env=SETTINGS | addresses, stdout=subprocess.DEVNULL)
    try:
        answer = api.answers.get(timeout=30)
        elapsed = time.perf_counter() - began
    finally:
        process.kill()
        process.wait()
        api.close()
    if answer.is_error:
        raise SystemExit(answer.payload.decode())
    return elapsed * 1000


services = ThreadingHTTPServer(("127.0.0.1", 0), Services)
threading.Thread(target=services.serve_forever, daemon=True).start()
commands = [
    [str(ROOT / ".aws-sam/build/CreateKey/bootstrap")],
    [sys.executable, str(ROOT / "benchmarks/python_handler.py")],
]
own, python = (median(first_answer_ms(command, services.server_port) for _ in range(15)) for command in commands)
report("cold start", vouch_ms=own, python_ms=python, ratio=round(python / own, 1))
