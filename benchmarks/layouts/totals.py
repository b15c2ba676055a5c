"""Draws what comes after the table: the totals, the tax breakdown and a note."""

from decimal import Decimal

from header import draw_across
from invoice import Invoice
from sheet import Sheet
from style import Style


def _rows(style: Style, invoice: Invoice) -> list[tuple[str, Decimal]]:
    label = style.label
    adjustments = []
    if invoice.discount:
        adjustments.append((f"{label['discount']} {style.percent(invoice.discount_percent)}", -invoice.discount))
    if invoice.shipping:
        adjustments.append((label["shipping"], invoice.shipping))
    rows = [(label["subtotal"], invoice.subtotal), *adjustments]

    if style.tax_table == "none":
        taxes = [(f"{label['tax']} {style.percent(rate)}", tax) for rate, tax in invoice.taxes.items()]
    else:
        taxes = [(label["tax_total"], invoice.tax)]
    total = (label["total"], invoice.total)
    if invoice.gross:
        rows += [total, *((f"{label['included']} {text}", tax) for text, tax in taxes)]
    else:
        if adjustments:
            rows.append((label["net"], invoice.net))
        rows += [*taxes, total]
    if invoice.paid:
        rows += [(label["paid"], -invoice.paid), (label["due"], invoice.total - invoice.paid)]
    return rows


def _draw_rows(sheet: Sheet, rows: list[tuple[str, str]]) -> None:
    style = sheet.style
    sheet.keep_together(1.4 * len(rows) + 2)
    if style.totals == "across":
        draw_across(sheet, rows, "right")
        return
    labels = max(sheet.measure(label, True) for label, _ in rows)
    width = labels + max(sheet.measure(value, True) for _, value in rows) + 25
    left = sheet.left if style.totals in ("left", "wide") else sheet.right - width
    right = left + width if style.totals == "left" else sheet.right
    for label, value in rows:
        bold = label == style.label["total"]
        sheet.text(label + style.colon, left, left + labels, "right" if style.totals == "tight" else "left", bold)
        sheet.text(value, left, right, "right", bold)
        sheet.down(1.4)
    sheet.down()


def _draw_tax_table(sheet: Sheet, invoice: Invoice) -> None:
    style = sheet.style
    rows = [[style.label[key] for key in ("tax", "net", "tax_total")]]
    for rate, tax in invoice.taxes.items():
        rows.append([style.percent(rate), style.money(invoice.bases[rate], False), style.money(tax, False)])
    width = max(sheet.measure(text, True) for row in rows for text in row) + 12
    sheet.keep_together(len(rows))
    for row in rows:
        for index, text in enumerate(row):
            sheet.text(text, sheet.left, sheet.left + (index + 1) * width, "right", bold=row is rows[0])
        sheet.down()
    sheet.down()


def draw_totals(sheet: Sheet, invoice: Invoice) -> set[Decimal]:
    """Returns the amounts it printed, because only those can be expected of a reader."""
    style = sheet.style
    rows = _rows(style, invoice)
    if style.tax_table == "before":
        _draw_tax_table(sheet, invoice)
    _draw_rows(sheet, [(label, style.money(amount)) for label, amount in rows])
    if style.tax_table == "after":
        _draw_tax_table(sheet, invoice)
    if not invoice.credit:
        sheet.keep_together(2)
        sheet.line(style.label["note"])
    printed = {amount for _, amount in rows}
    return printed if style.tax_table == "none" else printed | set(invoice.bases.values())
