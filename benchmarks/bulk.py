"""Large jobs through the command line, each into a new store."""

import json
import tempfile
from pathlib import Path

from cases import Case, check_overcharge
from harness import median, report, run

RECONCILE = ["reconcile", "../invoices", "--catalog", "../catalog.csv", "--contract", "../contract.json", "--json"]


def measure(folder: Path, invoices: int) -> tuple[float, int]:
    folder.mkdir()
    figures = run(*RECONCILE, folder=folder)
    with (folder / "output").open() as output:
        check_overcharge(json.load(output)["overcharge"], range(invoices))
    return figures


for invoices, rows in ((1, 100), (1_000, 20_000), (10_000, 200_000), (100, 1_000_000)):
    with tempfile.TemporaryDirectory() as folder:
        Case(rows).write(Path(folder), invoices)
        seconds, peaks = zip(*(measure(Path(folder, str(turn)), invoices) for turn in range(3)), strict=True)
        report(f"{invoices} invoices, {rows} rows", seconds=median(seconds), peak_mb=max(peaks))
