"""Times one-page text PDFs through `vouch extract` and through pdfplumber.

Usage: pdf_speed.py VOUCH FOLDER. It needs pdfplumber.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pdfplumber


def median_ms(work: Callable[[Path], object], files: list[Path]) -> float:
    def time_one(file: Path) -> float:
        start = time.perf_counter()
        work(file)
        return (time.perf_counter() - start) * 1000

    return statistics.median(time_one(file) for file in files * 3)


def plumb(file: Path) -> object:
    with pdfplumber.open(file) as pdf:
        return [(page.extract_words(), page.extract_tables()) for page in pdf.pages]


def is_one_page(file: Path) -> bool:
    with pdfplumber.open(file) as pdf:
        return len(pdf.pages) == 1


def main(vouch: str, folder: str) -> None:
    def extract(*files: Path) -> None:
        status = subprocess.run([vouch, "extract", "--json", *files], stdout=subprocess.DEVNULL).returncode
        if status not in (0, 3):
            sys.exit(f"vouch ended with status {status}")

    files = [file for file in sorted(Path(folder).glob("*.pdf")) if is_one_page(file)]
    print(f"{len(files)} files")
    print(f"vouch, a process for each file: {median_ms(extract, files):.1f} ms")
    print(f"vouch, all in one process: {median_ms(lambda _: extract(*files), files[:1]) / len(files):.1f} ms a file")
    print(f"pdfplumber, already loaded: {median_ms(plumb, files):.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
