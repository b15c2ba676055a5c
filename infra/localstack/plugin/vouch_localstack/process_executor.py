"""Runs a function's `bootstrap` as a host process, with no isolation and no memory limit."""

import json
import os
import queue
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from localstack.services.lambda_.invocation.lambda_models import InvocationResult
from localstack.services.lambda_.invocation.runtime_executor import RuntimeExecutor

from vouch_localstack import meter
from vouch_localstack.runtime_api import Answer, Invocation, RuntimeApi


class ProcessExecutor(RuntimeExecutor):
    process: subprocess.Popen[bytes] | None = None

    def start(self, env_vars: dict[str, object]) -> None:
        self.environment = {name: str(value) for name, value in env_vars.items()}
        self.log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (it lives as long as the executor)
        self.log_position = 0
        self.spawn()

    def spawn(self) -> subprocess.Popen[bytes]:
        self.api = RuntimeApi()
        root = Path(self.function_version.config.code.get_unzipped_code_location())
        (root / "bootstrap").chmod(0o755)
        environment = self.environment | {
            "LAMBDA_TASK_ROOT": str(root),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{self.api.server_port}",
        }
        self.process = subprocess.Popen(root / "bootstrap", cwd=root, env=environment, stdout=self.log, stderr=self.log)
        return self.process

    def invoke(self, payload: dict[str, str]) -> InvocationResult:
        if self.process and self.process.poll() is not None:
            self.stop()
        process = self.process or self.spawn()
        config, began = self.function_version.config, time.time()
        deadline = began + config.timeout
        event = (payload["payload"] or "{}").encode()
        self.api.invocations.put(Invocation(payload["invoke-id"], payload["invoked-function-arn"], event, deadline))
        answer = self.await_answer(process, deadline)
        seconds, logs = time.time() - began, self.get_logs() or "END\n"
        if meter.FILE and process.poll() is None:
            peak_kb = int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0])
            sizes = {"memory_mb": config.memory_size, "peak_mb": peak_kb // 1024, "log_bytes": len(logs)}
            meter.note(handler=config.handler, seconds=seconds, **sizes)
        return InvocationResult(payload["invoke-id"], answer.payload, is_error=answer.is_error, logs=logs)

    def await_answer(self, process: subprocess.Popen[bytes], deadline: float) -> Answer:
        while process.poll() is None and time.time() < deadline:
            try:
                return self.api.answers.get(timeout=0.1)
            except queue.Empty:
                continue
        if process.returncode is None:
            error = {"errorType": "Sandbox.Timedout", "errorMessage": "Task timed out"}
        else:
            error = {"errorType": "Runtime.ExitError", "errorMessage": f"Runtime exited with {process.returncode}"}
        self.stop()
        return Answer(json.dumps(error).encode(), is_error=True)

    def stop(self) -> None:
        process, self.process = self.process, None
        if process:
            process.kill()
            process.wait()
            self.api.close()

    def get_logs(self) -> str:
        fresh = os.pread(self.log.fileno(), 1 << 20, self.log_position)
        self.log_position += len(fresh)
        return fresh.decode(errors="replace")

    def get_address(self) -> str:
        return "127.0.0.1"

    def get_endpoint_from_executor(self) -> str:
        return "127.0.0.1"

    def get_runtime_endpoint(self) -> str:
        return "http://127.0.0.1"

    @classmethod
    def prepare_version(cls, function_version: Any) -> None:
        function_version.config.code.prepare_for_execution()

    @classmethod
    def cleanup_version(cls, function_version: Any) -> None:
        """The code stays in the run's folder, which is removed as a whole."""
