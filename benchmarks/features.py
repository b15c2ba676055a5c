"""Each feature through HTTP and the command line, on a job of 10 invoices and on one of 10,000."""

import asyncio
import time
from collections.abc import Awaitable

from cases import Case
from harness import Client, Server, T, latencies_ms, median, report, run, serve

UNREADABLE = "Dear customer, please pay."


async def over_http(client: Client, case: Case, size: int) -> str:
    async def once(name: str, work: Awaitable[T]) -> T:
        began = time.perf_counter()
        value = await work
        report(f"http {name}", invoices=size, ms=round((time.perf_counter() - began) * 1000, 1))
        return value

    await client.put_references(case)
    await client.put("letter.txt", "invoice", UNREADABLE)
    await once("upload", client.put_invoices(case, range(size - 1)))
    ids = [f"{serial}.xml" for serial in range(size - 1)] + ["letter.txt"]
    job_id = await once("job until review", client.reconcile(ids, "waiting_for_review"))
    job = f"/analyses/{job_id}"
    await once("review queue", client.call("GET /reviews"))
    await once("preview", client.call(f"POST {job}/preview", {"document_id": "0.xml", "action": "approve"}))
    await client.call(f"POST {job}/review", {"decisions": [{"document_id": "letter.txt", "action": "reject"}]})
    while (await once("job after review", client.call(f"GET {job}", headers="prefer: wait=300\r\n")))[
        "status"
    ] != "completed":
        await asyncio.sleep(0.01)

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
        report(f"http {name}", invoices=size, ms=median(await latencies_ms(client.fetch, [f"GET {path}"] * 3)))
    cause = (await client.call(f"GET {job}/causes"))["causes"][0]["id"]
    await once("set a status", client.call(f"POST {job}/findings", {"status": "disputed", "cause_id": cause}))
    return job_id


def on_command_line(server: Server, job: str, size: int) -> None:
    commands = ["jobs list", "jobs show JOB", "jobs result JOB", "jobs findings JOB", "jobs result JOB --export a.xlsx"]
    commands += ["jobs result JOB --statements letters", "memory search price", "spend", "backup copy"]
    for command in commands:
        seconds, peak_mb = run(*command.replace("JOB", job).split(), folder=server.folder)
        report(f"vouch {command}", invoices=size, ms=round(seconds * 1000, 1), peak_mb=peak_mb)


async def main() -> None:
    for size in (10, 10_000):
        async with serve() as server:
            on_command_line(server, await over_http(server.workspace(), Case(20 * size), size), size)


asyncio.run(main())
