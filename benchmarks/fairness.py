#!/usr/bin/env python3
"""Time one workspace's interactive jobs on an idle server, and behind another's 1,000 batch jobs."""

import argparse
import http.client
import json
import os
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

DEMO = Path(__file__).parent.parent / "examples" / "demo"
INVOICE = (DEMO / "invoices" / "kestrel-0148.xml").read_text()
BATCH_JOBS = 1000
SAMPLES = 200


class Workspace:
    def __init__(self, address: str, key: str) -> None:
        self.address, self.key = address, key

    def call(self, method: str, path: str, body: str = "") -> Any:
        connection = http.client.HTTPConnection(self.address)
        waits = {"prefer": "wait=60"} if '"interactive"' in body else {}
        connection.request(method, path, body.encode(), {"authorization": f"Bearer {self.key}"} | waits)
        answer = connection.getresponse()
        if answer.status >= 300:
            raise SystemExit(f"{method} {path}: {answer.read().decode()}")
        return json.load(answer)

    def upload(self, count: int) -> list[str]:
        self.call("PUT", "/documents/catalog.csv?kind=catalog", (DEMO / "catalog.csv").read_text())
        for serial in range(count):
            invoice = INVOICE.replace("2026-0148", f"B-{serial}").replace(">482<", f">{serial}<")
            self.call("PUT", f"/documents/{serial}.xml?kind=invoice", invoice)
        return [f"{serial}.xml" for serial in range(count)]

    def submit(self, invoices: list[str], priority: str) -> Any:
        ids = [*invoices, "catalog.csv"]
        request = {"analysis_type": "invoice_catalog_reconciliation", "document_ids": ids, "priority": priority}
        return self.call("POST", "/analyses", json.dumps(request))

    def latencies_ms(self, invoices: list[str]) -> dict[str, float]:
        times = []
        for invoice in invoices:
            began = time.perf_counter()
            if self.submit([invoice], "interactive")["status"] != "completed":
                raise SystemExit("an interactive job did not complete")
            times.append((time.perf_counter() - began) * 1000)
        return {"p50": round(statistics.median(times), 1), "p95": round(statistics.quantiles(times, n=20)[-1], 1)}


def measure(quiet: Workspace, flooding: Workspace, invoices_per_batch: int) -> dict[str, Any]:
    invoices, batch = quiet.upload(2 * SAMPLES), flooding.upload(invoices_per_batch)
    idle = quiet.latencies_ms(invoices[:SAMPLES])
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: flooding.submit(batch, "batch"), range(BATCH_JOBS)))
    open_before = flooding.call("GET", "/workspace")["used"]["open_jobs"]
    flooded = quiet.latencies_ms(invoices[SAMPLES:])
    open_after = flooding.call("GET", "/workspace")["used"]["open_jobs"]
    return {"idle_ms": idle, "flooded_ms": flooded, "batch_jobs_open": [open_before, open_after]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vouch", help="the binary, built with --release")
    parser.add_argument("--invoices", type=int, default=100, help="in each batch job")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        env, log = os.environ | {"VOUCH_DATA": folder}, Path(folder, "log")
        create = [args.vouch, "keys", "create", "--role", "admin", "--workspace"]
        keys = [subprocess.check_output([*create, name], env=env, text=True).strip() for name in ("quiet", "flooding")]
        with log.open("w") as errors:
            server = subprocess.Popen([args.vouch, "serve", "--listen", "127.0.0.1:0"], env=env, stderr=errors)
        try:
            while not log.read_text().endswith("\n"):
                time.sleep(0.01)
            address = urlsplit(json.loads(log.read_text().splitlines()[0])["url"]).netloc
            print(json.dumps(measure(Workspace(address, keys[0]), Workspace(address, keys[1]), args.invoices)))
        finally:
            server.kill()
            server.wait()


if __name__ == "__main__":
    main()
