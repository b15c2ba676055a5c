"""One workspace's interactive jobs on an idle server, and behind another's 1,000 batch jobs of 100 invoices."""

import asyncio
import statistics

from cases import Case
from harness import Client, latencies_ms, median, report, serve

CASE = Case()
SAMPLES, BATCH_JOBS, BATCH_SIZE = 200, 1_000, 100


async def measure(name: str, quiet: Client, flooding: Client, serials: range) -> None:
    times = await latencies_ms(lambda serial: quiet.reconcile([f"{serial}.xml"]), serials)
    still_open = (await flooding.call("GET /workspace"))["used"]["open_jobs"]
    report(name, median_ms=median(times), p95_ms=round(statistics.quantiles(times, n=20)[-1], 1), batch_jobs=still_open)


async def main() -> None:
    async with serve() as server:
        quiet, flooding = server.workspace("quiet"), server.workspace("flooding")
        for client in (quiet, flooding):
            await client.put_references(CASE)
            await client.put_invoices(CASE, range(2 * SAMPLES))
        await measure("idle", quiet, flooding, range(SAMPLES))
        batch = [f"{serial}.xml" for serial in range(BATCH_SIZE)]
        await latencies_ms(lambda _: flooding.submit(batch, priority="batch"), range(BATCH_JOBS), 16)
        await measure("behind the batch jobs", quiet, flooding, range(SAMPLES, 2 * SAMPLES))


asyncio.run(main())
