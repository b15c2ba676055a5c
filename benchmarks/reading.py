"""`vouch extract` beside Python's readers, which are already loaded. Vouch's times include its process start."""

import logging
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import facturx
import pdfplumber
from cases import Case
from harness import median, report, run
from printed import pdfs, scan


def each_ms(read: Callable[[Path], object], files: list[Path]) -> float:
    began = time.perf_counter()
    for file in files:
        read(file)
    return (time.perf_counter() - began) * 1000 / len(files)


def plumb(file: Path) -> object:
    with pdfplumber.open(file) as pdf:
        return [(page.extract_words(), page.extract_tables()) for page in pdf.pages]


def compare(name: str, files: list[Path], peer: Callable[[Path], object]) -> None:
    def extract_ms(*some: Path) -> float:
        return run("extract", "--json", *some, folder=folder)[0] * 1000 / len(some)

    peer(files[0])
    own, other = median(extract_ms(*files) for _ in range(3)), each_ms(peer, files[:200])
    alone = median(extract_ms(file) for file in files[:20])
    report(name, vouch_ms=own, own_process_ms=alone, peer_ms=round(other, 2), ratio=round(other / own))


logging.disable(logging.WARNING)
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    Case().write(folder, 2_000)
    compare(
        "XML, and factur-x",
        sorted(folder.glob("invoices/*")),
        lambda file: facturx.parse_ubl_cii_xml(file.read_bytes()),
    )
    files = pdfs(folder / "pdf")
    compare("PDF, and pdfplumber", files, plumb)
    scans = [scan(file) for file in files[:6]]
    report("scans", seconds_a_page=round(run("extract", "--json", *scans, folder=folder)[0] / len(scans), 2))
