"""Draws the table of lines, over as many pages as it takes."""

from decimal import Decimal
from itertools import accumulate, pairwise

from invoice import ZERO, Invoice, Line
from sheet import Sheet

TEXT_COLUMNS = {"position", "code", "description", "unit"}
PADDING = 4


class Table:
    def __init__(self, sheet: Sheet, invoice: Invoice) -> None:
        self.sheet, self.style, self.invoice = sheet, sheet.style, invoice
        optional = {
            "position": self.style.positions,
            "code": self.style.code == "column",
            "unit": self.style.unit == "column",
            "discount": any(line.discount for line in invoice.lines),
            "tax": self.style.tax_column or len(invoice.taxes) > 1,
        }
        self.columns = [column for column in self.style.column_order if optional.get(column, True)]
        self.headings = {column: self.style.label[column] for column in self.columns}
        if invoice.gross:
            self.headings["price"] = self.style.label["gross_price"]
        self.rows = [self._cells(position, line) for position, line in enumerate(invoice.lines, 1)]
        self.spans = self._fit()

    def _cells(self, position: int, line: Line) -> dict[str, str]:
        style = self.style
        quantity = style.number(line.quantity, style.quantity_places)
        under = f"\n{style.label['code']}: {line.code}" if style.code == "under" else ""
        return {
            "position": str(position),
            "code": line.code,
            "description": line.description + under,
            "quantity": f"{quantity} {line.unit}" if style.unit == "with quantity" else quantity,
            "unit": line.unit,
            "price": style.money(line.price, style.currency_in_lines),
            "discount": style.percent(line.discount) if line.discount else "",
            "tax": style.percent(line.rate),
            "amount": style.money(line.total, style.currency_in_lines),
        }

    def _width(self, column: str) -> float:
        # Headings may wrap, so only their longest word counts.
        words = [self.sheet.measure(word, True) for word in self.headings[column].split()]
        return max(words + [self.sheet.measure(row[column]) for row in self.rows]) + 2 * PADDING + 1

    def _fit(self) -> dict[str, tuple[float, float]]:
        """Shrinks the type until the description has room, and gives each column's edges."""
        while True:
            widths = {column: self._width(column) for column in self.columns if column != "description"}
            spare = self.sheet.width - sum(widths.values()) - 16 * self.sheet.size
            if spare >= 0:
                break
            self.sheet.size *= 0.95
        widths = {column: width + spare / 2 / len(widths) for column, width in widths.items()}
        widths["description"] = self.sheet.width - sum(widths.values())
        edges = accumulate((widths[column] for column in self.columns), initial=self.sheet.left)
        return dict(zip(self.columns, pairwise(edges), strict=True))

    def _wrap(self, row: dict[str, str], bold: bool = False) -> dict[str, list[str]]:
        return {
            column: [
                text for part in row[column].split("\n") for text in self.sheet.wrap(part, b - a - 2 * PADDING, bold)
            ]
            for column, (a, b) in self.spans.items()
        }

    def _height(self, cells: dict[str, list[str]]) -> float:
        return max(map(len, cells.values())) * self.sheet.leading + 2 * self.style.row_padding

    def _draw_row(self, cells: dict[str, list[str]], heading: bool = False, odd: bool = False) -> None:
        sheet, style, height = self.sheet, self.style, self._height(cells)
        if style.rules == "stripes" and (heading or odd):
            sheet.box(sheet.left, sheet.right, height, shaded=True)
        for column, texts in cells.items():
            left, right = self.spans[column]
            if style.rules == "grid":
                sheet.box(left, right, height)
            align = "left" if column in TEXT_COLUMNS else style.number_align
            if heading and style.centred_headings:
                align = "centre"
            spare = height - 2 * style.row_padding - len(texts) * sheet.leading
            for index, text in enumerate(texts):
                drop = style.row_padding + spare * style.vertical_align + index * sheet.leading
                sheet.text(text, left + PADDING, right - PADDING, align, heading, drop)
        sheet.y -= height
        if style.rules == "rows" or (heading and style.rules == "heading"):
            sheet.box(sheet.left, sheet.right, 0)

    def _draw_carried(self, amount: Decimal) -> None:
        if self.style.carry_forward:
            text = self.style.money(amount, self.style.currency_in_lines)
            right = self.spans["amount"][1] - PADDING
            label_right = right - self.sheet.measure(text) - 20
            self.sheet.text(self.style.label["carried"], self.sheet.left, label_right, "right", drop=2)
            self.sheet.text(text, self.sheet.left, right, "right", drop=2)
            self.sheet.down(1.6)

    def draw(self) -> None:
        headings = self._wrap(self.headings, bold=True)
        self._draw_row(headings, heading=True)
        running = ZERO
        for index, (line, row) in enumerate(zip(self.invoice.lines, self.rows, strict=True)):
            cells = self._wrap(row)
            if not self.sheet.fits(self._height(cells) + self.sheet.leading):
                self._draw_carried(running)
                self.sheet.end_page()
                if self.style.repeat_headings:
                    self._draw_row(headings, heading=True)
                self._draw_carried(running)
            self._draw_row(cells, odd=index % 2 == 1)
            running += line.total
        self.sheet.down()
