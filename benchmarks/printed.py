"""Invoices in random layouts, as PDFs and as scans."""

import subprocess
import sys
from pathlib import Path

import pdfplumber


def pdfs(folder: Path) -> list[Path]:
    generate = [sys.executable, str(Path(__file__).parent / "layouts/generate.py"), str(folder), "--seed", "77"]
    subprocess.run(generate, check=True)
    return sorted(folder.glob("*.pdf"))


def scan(file: Path) -> Path:
    """The first page, at 300 dpi."""
    picture = file.with_suffix(".png")
    with pdfplumber.open(file) as pdf:
        pdf.pages[0].to_image(resolution=300).original.save(picture)
    return picture
