"""Each feature on a small and a large job: through HTTP and the command line, or on the stack at `VOUCH_URL`."""

import asyncio
import os
import tempfile
import time
from collections.abc import Awaitable
from functools import partial
from pathlib import Path

from cases import Case
from harness import Client, Server, T, latencies_ms, median, report, run, serve
from printed import pdfs, scan

UNREADABLE = "Dear customer, please pay."


async def timed(name: str, size: int, work: Awaitable[T]) -> T:
    began = time.perf_counter()
    value = await work
    report(f"http {name}", invoices=size, ms=round((time.perf_counter() - began) * 1000, 1))
    return value


async def check_files(client: Client, name: str, files: list[Path]) -> None:
    for file in files:
        await client.put(file.name, "invoice", file.read_bytes())
    job = client.reconcile([file.name for file in files], ("completed", "waiting_for_review"))
    await timed(f"job of {name}", len(files), job)


async def over_http(client: Client, case: Case, size: int) -> str:
    async def once(name: str, work: Awaitable[T]) -> T:
        return await timed(name, size, work)

    async def finish(job: str) -> None:
        while (status := (await client.call(f"GET {job}", headers="prefer: wait=300\r\n"))["status"]) != "completed":
            if status == "failed":
                raise SystemExit(f"{job} has failed")
            await asyncio.sleep(0.01)

    await client.put_references(case)
    await client.put("letter.txt", "invoice", UNREADABLE)
    await once("upload", client.put_invoices(case, range(size - 1)))
    ids = [f"{serial}.xml" for serial in range(size - 1)] + ["letter.txt"]
    job_id = await once("job until review", client.reconcile(ids, ("waiting_for_review",)))
    job = f"/analyses/{job_id}"
    await once("review queue", client.call("GET /reviews"))
    await once("preview", client.call(f"POST {job}/preview", {"document_id": "0.xml", "action": "approve"}))
    await client.call(f"POST {job}/review", {"decisions": [{"document_id": "letter.txt", "action": "reject"}]})
    await once("job after review", finish(job))

    pages = ["overview", "verdicts", "verdicts?q=oak", "findings", "causes", "timeline", "steps", "result"]
    pages += [f"export?format={name}" for name in ("csv", "xlsx", "html")]
    others = [
        "/console",
        "/documents",
        "/analyses",
        "/memory?q=price",
        "/spend",
        "/sources?id=catalog.csv%401%23row%3D99",
    ]
    for name, path in [(page, f"{job}/{page}") for page in pages] + [(path, path) for path in others]:
        # LocalStack's gateway passes a workbook only to a client that asks for this type.
        fetch = partial(client.fetch, headers="accept: application/octet-stream\r\n" if "xlsx" in name else "")
        report(f"http {name}", invoices=size, ms=median(await latencies_ms(fetch, [f"GET {path}"] * 3)))
    cause = (await client.call(f"GET {job}/causes"))["causes"][0]["id"]
    await once("set a status", client.call(f"POST {job}/findings", {"status": "disputed", "cause_id": cause}))
    return job_id


def on_command_line(server: Server, job: str, size: int) -> None:
    commands = ["jobs list", "jobs show JOB", "jobs result JOB", "jobs findings JOB", "jobs result JOB --export a.xlsx"]
    commands += ["jobs result JOB --statements letters", "memory search price", "spend", "backup copy"]
    for command in commands:
        seconds, peak_mb = run(*command.replace("JOB", job).split(), folder=server.folder)
        report(f"vouch {command}", invoices=size, ms=round(seconds * 1000, 1), peak_mb=peak_mb)


async def embedded(files: list[Path]) -> None:
    for size, scans in ((10, 1), (10_000, 6)):
        async with serve() as server:
            client = server.workspace()
            on_command_line(server, await over_http(client, Case(20 * size), size), size)
            await check_files(client, "PDFs", files[: min(size, 100)])
            await check_files(client, "scans", [scan(file) for file in files[:scans]])


async def deployed(files: list[Path]) -> None:
    """Without scans, since the emulator has no Textract."""
    client = Client(os.environ["VOUCH_URL"], os.environ["VOUCH_KEY"])
    for size, some in ((10, files[:10]), (1_000, files[10:])):
        await over_http(client, Case(20 * size), size)
        await check_files(client, "PDFs", some)


with tempfile.TemporaryDirectory() as folder:
    asyncio.run((deployed if "VOUCH_URL" in os.environ else embedded)(pdfs(Path(folder))))
