"""One-invoice jobs through the server: alone, under load, and again with 100,000 finished jobs and memory records."""

import asyncio
import os
import time

from cases import SUPPLIERS, Case, check_overcharge
from harness import Client, latencies_ms, median, peak_mib, report, serve

CASE = Case()
IN_FLIGHT, TIMED = 64, 5_000
STORED = int(os.environ.get("STORED_JOBS", 100_000))


async def run_jobs(client: Client, serials: range, at_once: int) -> tuple[float, float]:
    """Jobs a second, and their median time."""
    await client.put_invoices(CASE, serials)
    began = time.perf_counter()
    times = await latencies_ms(lambda serial: client.reconcile([f"{serial}.xml"]), serials, at_once)
    return len(serials) / (time.perf_counter() - began), median(times)


async def get_ms(client: Client, path: str, times: int = 25) -> float:
    return median(await latencies_ms(client.fetch, [f"GET {path}"] * times))


async def main() -> None:
    async with serve() as server:
        client = server.workspace()
        await client.put_references(CASE)
        _, alone_ms = await run_jobs(client, range(500), 1)
        rate, _ = await run_jobs(client, range(500, 500 + TIMED), IN_FLIGHT)
        report("new store", jobs_per_s=round(rate), alone_ms=alone_ms, peak_mib=peak_mib(server.pid))

        await run_jobs(client, range(500 + TIMED, STORED), IN_FLIGHT)
        later, _ = await run_jobs(client, range(STORED, STORED + TIMED), IN_FLIGHT)
        report(
            f"after {STORED} jobs", jobs_per_s=round(later), share=round(later / rate, 2), peak_mib=peak_mib(server.pid)
        )

        supplier = SUPPLIERS[3].replace(" ", "+")
        for query in (
            f"entity={supplier}&period=2026-Q2",
            f"entity={supplier}&period=2026-Q2&q=overcharged+price",
            "q=price",
        ):
            report(f"memory search {query}", ms=await get_ms(client, f"/memory?{query}"))
        for path in ("/analyses", "/documents"):
            report(f"list {path}", ms=await get_ms(client, path))
        began = time.perf_counter()
        (totals,) = (await client.call("GET /spend"))["totals"]
        check_overcharge({"EUR": totals["overcharge"]}, range(STORED + TIMED))
        first = round(time.perf_counter() - began, 2)
        # The first may have had to read the store from disk.
        report("spend over all jobs", seconds=first, again_ms=await get_ms(client, "/spend", times=3))


asyncio.run(main())
