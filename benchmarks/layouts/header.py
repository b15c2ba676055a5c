"""Draws what comes before the table: the parties, the title and the labelled fields."""

from datetime import timedelta
from random import Random

from invoice import Invoice, fill
from sheet import Sheet


def draw_across(sheet: Sheet, pairs: list[tuple[str, str]], align: str) -> None:
    """Labels in one row, with their values in the row below."""
    size = sheet.size
    widths = [max(sheet.measure(label, True), sheet.measure(value)) + size for label, value in pairs]
    stretch = sheet.width / sum(widths)
    sheet.size *= min(1, stretch)
    left = sheet.left
    for (label, value), width in zip(pairs, widths, strict=True):
        right = left + width * stretch
        sheet.text(label, left, right, align, bold=True)
        sheet.text(value, left, right, align, drop=sheet.leading * 1.2)
        left = right
    sheet.size = size
    sheet.down(3)


def _address(rng: Random, words: dict[str, list[str]]) -> list[str]:
    return [f"{rng.choice(words['street'])} {rng.randint(1, 180)}", rng.choice(words["city"])]


def _fields(rng: Random, sheet: Sheet, invoice: Invoice) -> list[tuple[str, str]]:
    style = sheet.style
    fields = [] if style.number_in_title else [("credit_number" if invoice.credit else "number", invoice.number)]
    fields.append(("date", style.day(invoice.issued)))
    others = [
        ("due_date", style.day(invoice.issued + timedelta(30))),
        ("customer", fill(rng, "#####")),
        ("order", fill(rng, "45######")),
    ]
    fields += rng.sample(others, rng.randint(0, 3))
    if rng.random() < 0.4:
        rng.shuffle(fields)
    return [(style.label[key] + style.colon, value) for key, value in fields]


def _draw_fields(sheet: Sheet, fields: list[tuple[str, str]]) -> None:
    style = sheet.style
    width = max(sheet.measure(label, True) for label, _ in fields) + max(sheet.measure(v) for _, v in fields) + 12
    left = sheet.left if style.fields_side == "left" else sheet.right - width
    for label, value in fields:
        if style.fields == "inline":
            sheet.text(f"{label} {value}", left, left + width, style.fields_side)
        else:
            sheet.text(label, left, left + width, bold=True)
            if style.fields == "stacked":
                sheet.down()
            sheet.text(value, left, left + width, "left" if style.fields == "stacked" else "right")
        sheet.down(1.2)


def draw_header(rng: Random, sheet: Sheet, invoice: Invoice) -> None:
    style = sheet.style
    sheet.line(invoice.supplier, style.supplier_align, bold=True, scale=rng.choice([1, 1.4, 1.8]))
    for text in _address(rng, style.words):
        sheet.line(text, style.supplier_align)
    sheet.down(2)
    title = style.label["credit_title" if invoice.credit else "title"]
    if style.number_in_title:
        title += f" {invoice.number}"
    sheet.line(title, rng.choice(["left", "centre", "right"]), bold=True, scale=rng.choice([1.3, 1.7, 2.1]))
    sheet.down()

    top = sheet.y
    for text in [style.label["bill_to"], invoice.customer, *_address(rng, style.words)]:
        sheet.line(text, "right" if style.fields_side == "left" else "left")
    fields = _fields(rng, sheet, invoice)
    if style.fields == "above":
        sheet.down()
        draw_across(sheet, fields, rng.choice(["left", "centre"]))
    else:
        bottom, sheet.y = sheet.y, top
        _draw_fields(sheet, fields)
        sheet.y = min(sheet.y, bottom)
    sheet.down(1.5)
