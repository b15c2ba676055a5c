"""Counts what jobs use on LocalStack, from upload to result, and prices that. Run it through `benchmarks/run`."""

import asyncio
import json
import math
import os
import subprocess
import tempfile
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

import boto3
from cases import Case, check_overcharge
from harness import VOUCH, Client, median, report

# US dollars in us-east-1, first tier, with functions on arm64.
PRICES = {
    "transitions": 0.000025,
    "lambda_gb_seconds": 0.0000133334,
    "lambda_requests": 0.20e-6,
    "write_units": 0.625e-6,
    "read_units": 0.125e-6,
    "sqs_requests": 0.50e-6,
    "s3_puts": 0.005e-3,
    "s3_gets": 0.0004e-3,
    "gateway_requests": 3.50e-6,
    "log_bytes": 0.50e-9,
}
# Lambda's own START, END and REPORT lines, which the emulator leaves out.
PLATFORM_LOG_BYTES = 400
METER = Path(os.environ["VOUCH_METER"])
MACHINE = json.loads(os.environ["VOUCH_STACK_OUTPUTS"])["StateMachine"]
STEP_FUNCTIONS = boto3.client("stepfunctions")


def size(item: dict[str, dict[str, str]]) -> int:
    return sum(len(name) + len(value.encode()) for name, typed in item.items() for value in typed.values())


def address(item: dict[str, dict[str, str]]) -> tuple[str, str]:
    return item["pk"]["S"], item["sk"]["S"]


class Capacity:
    """DynamoDB's rules. A write of any kind costs the larger of the old and the new item, twice in a transaction."""

    def __init__(self) -> None:
        self.sizes: dict[tuple[str, str], int] = {}

    def write(self, action: dict[str, Any]) -> int:
        key = address(action.get("Item") or action["Key"])
        before = self.sizes.get(key, 1)
        self.sizes[key] = size(action["Item"]) if "Item" in action else before
        return math.ceil(max(before, self.sizes[key]) / 1024)

    def units(self, operation: str, request: Any, response: Any) -> dict[str, int]:
        match operation:
            case "PutItem":
                return {"write_units": self.write(request)}
            case "TransactWriteItems":
                actions = (action for one in request["TransactItems"] for action in one.values())
                return {"write_units": 2 * sum(map(self.write, actions))}
            case "BatchGetItem":
                keys = (key for table in request["RequestItems"].values() for key in table["Keys"])
                return {"read_units": sum(math.ceil(self.sizes.get(address(key), 1) / 4096) for key in keys)}
            case "Query":
                return {"read_units": max(1, math.ceil(sum(map(size, response.get("Items", []))) / 4096))}
        raise SystemExit(f"DynamoDB's {operation} is not priced")


def use_of(entry: dict[str, Any], capacity: Capacity) -> dict[str, float]:
    match entry:
        case {"handler": "sweeper"} | {"operation": "DescribeTable"}:
            return {}
        case {"handler": handler}:
            return {
                "lambda_requests": 1,
                "lambda_gb_seconds": entry["seconds"] * entry["memory_mb"] / 1024,
                "log_bytes": entry["log_bytes"] + PLATFORM_LOG_BYTES,
                "gateway_requests": handler == "api",
                # A delivery is a receive and a delete.
                "sqs_requests": 2 * (handler == "consumer"),
            }
        case {"service": "dynamodb", "operation": operation}:
            return {**capacity.units(operation, json.loads(entry["request"]), json.loads(entry["response"] or "{}"))}
        case {"service": "s3", "operation": operation}:
            return {"s3_gets" if operation in ("GetObject", "HeadObject") else "s3_puts": 1}
        case {"service": "sqs", "operation": "SendMessageBatch" | "GetQueueAttributes" | "ChangeMessageVisibility"}:
            return {"sqs_requests": 1}
    return {}


def transitions(jobs: list[str]) -> int:
    """Each state that was entered, each retry, and the start and the end."""
    count = 0
    for execution in STEP_FUNCTIONS.list_executions(stateMachineArn=MACHINE)["executions"]:
        if any(job in execution["name"] for job in jobs):
            events = STEP_FUNCTIONS.get_execution_history(executionArn=execution["executionArn"], maxResults=1000)[
                "events"
            ]
            count += 2 + sum(event["type"].endswith(("StateEntered", "Failed")) for event in events)
    return count


def entries_from(start: int) -> list[dict[str, Any]]:
    return [json.loads(line) for line in METER.read_text().splitlines()[start:]]


def report_functions(entries: list[dict[str, Any]]) -> None:
    for handler in sorted({entry["handler"] for entry in entries if "handler" in entry}):
        runs = [entry for entry in entries if entry.get("handler") == handler]
        peak = max(run["peak_mb"] for run in runs)
        report(f"  {handler}", median_ms=median(run["seconds"] * 1000 for run in runs), peak_mb=peak)


async def measure(client: Client, case: Case, serials: range, per_job: int, capacity: Capacity) -> None:
    start, jobs = len(entries_from(0)), []
    for first in serials[::per_job]:
        own = range(first, first + per_job)
        await client.put_invoices(case, own, at_once=1)
        jobs.append(await client.reconcile(f"{serial}.xml" for serial in own))
        check_overcharge((await client.call(f"GET /analyses/{jobs[-1]}/result"))["overcharge"], own)
    entries, used = entries_from(start), Counter[str](transitions=transitions(jobs))
    for entry in entries:
        used.update(use_of(entry, capacity))
    if not all(used[name] for name in PRICES):
        raise SystemExit(f"something was not counted: {used}")
    usd = {name: round(used[name] * price / len(serials) * 1000, 4) for name, price in PRICES.items()}
    per_job_use = {name: round(used[name] / len(jobs), 1) for name in PRICES}
    report(f"jobs of {per_job}", usd_per_1000_invoices=round(sum(usd.values()), 3), usd=usd, use_per_job=per_job_use)
    report_functions(entries)


def measure_memory(case: Case, serials: range) -> None:
    start = len(entries_from(0))
    with tempfile.TemporaryDirectory() as folder:
        case.write(Path(folder), 0)
        with zipfile.ZipFile(Path(folder, "all.zip"), "w", zipfile.ZIP_DEFLATED) as members:
            for serial in serials:
                members.writestr(f"{serial}.xml", case.invoice(serial))
        command = [VOUCH, "reconcile", "all.zip", "--catalog", "catalog.csv", "--contract", "contract.json", "--json"]
        result = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE).stdout
    check_overcharge(json.loads(result)["overcharge"], serials)
    report(f"one job of {len(serials)} against {case.rows} rows")
    report_functions(entries_from(start))


async def main() -> None:
    client, case, capacity = Client(os.environ["VOUCH_URL"], os.environ["VOUCH_KEY"]), Case(), Capacity()
    # The first job compiles the catalog and starts each function.
    await client.put_references(case)
    await client.put_invoices(case, range(1))
    await client.reconcile(["0.xml"])
    for entry in entries_from(0):
        if entry.get("service") == "dynamodb" and entry["operation"] in ("PutItem", "TransactWriteItems"):
            use_of(entry, capacity)
    await measure(client, case, range(1, 11), 1, capacity)
    await measure(client, case, range(100, 300), 100, capacity)
    measure_memory(Case(200_000), range(10_000, 20_000))


asyncio.run(main())
