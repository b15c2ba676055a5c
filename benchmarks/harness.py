"""Runs the binary that `VOUCH` names, calls its API, and prints each measurement as a line of JSON."""

import asyncio
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Container, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from cases import Case

T = TypeVar("T")
VOUCH = os.environ.get("VOUCH", "vouch")


def report(name: str, **figures: object) -> None:
    print(json.dumps({"name": name} | figures), flush=True)


def peak_mib(pid: int) -> int:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) // 1024


def run(*arguments: object, folder: Path) -> tuple[float, int]:
    """The seconds and peak MB of one command on the store in `folder`. Its output is left there as `output`."""
    with (folder / "output").open("w") as output, (folder / "errors").open("w") as errors:
        began = time.perf_counter()
        # A child's own peak would start from that of this process.
        command = ["time", "-qo", "peak", "-f", "%M", VOUCH, "--data", "data", *map(str, arguments)]
        status = subprocess.run(command, cwd=folder, stdout=output, stderr=errors).returncode
    seconds = time.perf_counter() - began
    if status not in (0, 1, 3):
        raise SystemExit((folder / "errors").read_text())
    return seconds, int((folder / "peak").read_text()) * 1024 // 10**6


async def latencies_ms(work: Callable[[T], Awaitable[object]], items: Iterable[T], at_once: int = 1) -> list[float]:
    times, remaining = [], iter(items)

    async def worker() -> None:
        for item in remaining:
            began = time.perf_counter()
            await work(item)
            times.append((time.perf_counter() - began) * 1000)

    await asyncio.gather(*(worker() for _ in range(at_once)))
    return times


def median(times: Iterable[float]) -> float:
    return round(statistics.median(times), 3)


class Client:
    """Plain keep-alive HTTP, since a full client would take as much CPU as the server."""

    def __init__(self, url: str, key: str) -> None:
        self.url, self.key = urlsplit(url), key
        self.idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def fetch(self, request: str, body: str | bytes = b"", headers: str = "") -> bytes:
        while self.idle and self.idle[-1][0].at_eof():
            self.idle.pop()[1].close()
        reader, writer = (
            self.idle.pop() if self.idle else await asyncio.open_connection(self.url.hostname, self.url.port)
        )
        (method, path), content = request.split(), body.encode() if isinstance(body, str) else body
        start = f"{method} {self.url.path.rstrip('/')}{path} HTTP/1.1\r\nhost: {self.url.netloc}\r\n{headers}"
        writer.write(
            f"{start}authorization: Bearer {self.key}\r\ncontent-length: {len(content)}\r\n\r\n".encode() + content
        )
        head = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", head)
        reply = await reader.readexactly(int(length[1])) if length else b""
        self.idle.append((reader, writer))
        if not head.startswith(b"HTTP/1.1 2"):
            raise SystemExit(f"{request}: {head[:12]!r} {reply[:300]!r}")
        return reply

    async def call(self, request: str, body: object = None, headers: str = "") -> Any:
        return json.loads(await self.fetch(request, "" if body is None else json.dumps(body), headers))

    async def put(self, name: str, kind: str, content: str | bytes) -> None:
        await self.fetch(f"PUT /documents/{name}?kind={kind}", content, "content-type: application/octet-stream\r\n")

    async def put_references(self, case: Case) -> None:
        for reference in case.references():
            await self.put(*reference)

    async def put_invoices(self, case: Case, serials: range, at_once: int = 16) -> None:
        await latencies_ms(lambda serial: self.put(f"{serial}.xml", "invoice", case.invoice(serial)), serials, at_once)

    async def submit(self, ids: Iterable[str], headers: str = "", **options: object) -> Any:
        request = {
            "analysis_type": "invoice_catalog_reconciliation",
            "document_ids": [*ids, "catalog.csv", "contract.json"],
        }
        return await self.call("POST /analyses", request | options, headers)

    async def reconcile(self, ids: Iterable[str], statuses: Container[str] = ("completed",)) -> str:
        wait = "prefer: wait=300\r\n"
        job = await self.submit(ids, f"{wait}idempotency-key: {os.urandom(16).hex()}\r\n")
        while job["status"] in ("queued", "running", "retrying"):
            job = await self.call(f"GET /analyses/{job['job_id']}", headers=wait)
        if job["status"] not in statuses:
            raise SystemExit(f"a job is not among {statuses}: {job}")
        return str(job["job_id"])


class Server:
    def __init__(self, folder: Path, url: str, pid: int) -> None:
        self.folder, self.url, self.pid = folder, url, pid

    def workspace(self, name: str = "default") -> Client:
        run("keys", "create", "--role", "admin", "--workspace", name, folder=self.folder)
        return Client(self.url, (self.folder / "output").read_text().strip())


@asynccontextmanager
async def serve() -> AsyncIterator[Server]:
    """With default settings, on a new store."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        with log.open("w") as errors:
            command = [VOUCH, "--data", "data", "serve", "--listen", "127.0.0.1:0"]
            process = subprocess.Popen(command, cwd=folder, stderr=errors)
        try:
            while "\n" not in log.read_text():
                await asyncio.sleep(0.01)
            yield Server(Path(folder), json.loads(log.read_text().splitlines()[0])["url"], process.pid)
        finally:
            process.kill()
            process.wait()
