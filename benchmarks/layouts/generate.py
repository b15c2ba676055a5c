"""Write invoices in many layouts: NAME.pdf, with the values printed on it in NAME.expected.json.

Needs reportlab, and the fonts in Debian's fonts-dejavu-core and fonts-liberation.
"""

import argparse
import json
from decimal import Decimal
from pathlib import Path
from random import Random

import fonts
from header import draw_header
from invoice import ERRORS, Invoice
from sheet import Sheet
from style import Style
from table import Table
from totals import draw_totals


def expected(invoice: Invoice, style: Style, printed: set[Decimal]) -> dict[str, object]:
    values: dict[str, object] = {
        "layout": "generated",
        "invoice_number": invoice.number,
        "issue_date": invoice.issued.isoformat(),
        "currency": style.currency,
        "supplier": invoice.supplier,
        "net_total": str(invoice.net) if invoice.net in printed else None,
        "tax_total": str(invoice.tax) if invoice.tax in printed else None,
        "grand_total": str(invoice.total),
        "lines": [
            {
                "product_code": None if style.code == "none" else line.code,
                "quantity": str(line.quantity),
                "unit_price": str(line.price),
                "line_total": str(line.total),
            }
            for line in invoice.lines
        ],
    }
    if invoice.error:
        values["planted"] = ERRORS[invoice.error]
    return values


def write(path: Path, rng: Random, line_count: int | None, planted: bool) -> None:
    style = Style(rng)
    invoice = Invoice(rng, style, line_count, planted)
    sheet = Sheet(path, style)
    draw_header(rng, sheet, invoice)
    Table(sheet, invoice).draw()
    printed = draw_totals(sheet, invoice)
    sheet.save()
    text = json.dumps(expected(invoice, style, printed), indent=2, ensure_ascii=False)
    path.with_suffix(".expected.json").write_text(text + "\n", encoding="utf-8")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=positive, default=100, help="how many invoices")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--lines", type=positive, help="lines in each invoice (default: from 1 to 80)")
    parser.add_argument("--planted", action="store_true", help="put one supplier's error in each invoice")
    parser.add_argument("--fonts", type=Path, default=Path("/usr/share/fonts"), help="folder to search for the fonts")
    args = parser.parse_args()

    try:
        fonts.register(args.fonts)
    except FileNotFoundError as error:
        parser.error(f"{error}: install fonts-dejavu-core and fonts-liberation, or pass --fonts")
    args.folder.mkdir(parents=True, exist_ok=True)
    for index in range(1, args.count + 1):
        # Seeded by name, so that an invoice stays the same whatever the count.
        name = f"{'planted' if args.planted else 'invoice'}-{args.seed}-{index:04}"
        write(args.folder / f"{name}.pdf", Random(name), args.lines, args.planted)


if __name__ == "__main__":
    main()
