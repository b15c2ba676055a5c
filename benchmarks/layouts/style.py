"""The choices that make a layout, and how it writes numbers and dates."""

import tomllib
from datetime import date
from decimal import Decimal
from pathlib import Path
from random import Random

from fonts import FAMILIES

LANGUAGES: dict[str, dict[str, list[str]]] = tomllib.loads(
    Path(__file__).with_name("languages.toml").read_text(encoding="utf-8")
)
SYMBOLS = {"EUR": "€", "GBP": "£", "USD": "$", "TRY": "TL"}
COLUMN_ORDERS = [
    "position code description quantity unit price discount tax amount",
    "position quantity unit code description price discount tax amount",
    "position code description price quantity unit discount amount tax",
    "position description code tax price discount quantity unit amount",
    "position code quantity unit description tax price discount amount",
    "position code description unit quantity price discount amount tax",
]


class Style:
    def __init__(self, rng: Random) -> None:
        language = rng.choice(list(LANGUAGES))
        self.words = LANGUAGES[language]
        self.label = {key: rng.choice(options) for key, options in self.words.items()}

        self.currency = self.label["currencies"]
        symbol = SYMBOLS[self.currency]
        self.money_format = rng.choice(
            [f"{symbol}{{}}", f"{symbol} {{}}", f"{{}} {symbol}", f"{{}} {self.currency}", f"{self.currency} {{}}"]
        )
        self.currency_in_lines = rng.random() < 0.35
        self.negative_format = rng.choice(["-{}", "-{}", "-{}", "({})" if language == "en" else "{}-"])
        self.percent_format = "%{}" if language == "tr" else rng.choice(["{}%", "{} %"])
        self.quantity_places = rng.choice([None, None, 2, 3])
        self.date_format = self.label["date_formats"]
        if language == "en" and "/" in self.date_format:
            # Only the currency tells a reader whether 03/04 is in March or in April.
            self.date_format = "%m/%d/%Y" if self.currency == "USD" else "%d/%m/%Y"

        self.font = rng.choice(list(FAMILIES))
        self.size = rng.choice([7.5, 8, 8.5, 9, 10, 11])
        self.page_size = rng.choice([(595.0, 842.0), (595.0, 842.0), (612.0, 792.0)])
        self.margin = rng.uniform(30, 60)

        self.fields = rng.choice(["beside", "inline", "above", "stacked"])
        self.fields_side = rng.choice(["left", "right"])
        self.supplier_align = rng.choice(["left", "centre", "right"])
        self.number_in_title = rng.random() < 0.2
        self.colon = rng.choice(["", ":"])

        self.code = rng.choice(["column", "column", "under", "none"])
        self.unit = rng.choice(["column", "with quantity", "none"])
        self.positions = rng.random() < 0.5
        self.tax_column = rng.random() < 0.3
        self.column_order = rng.choice(COLUMN_ORDERS).split()
        self.number_align = rng.choice(["right", "right", "right", "centre", "left"])
        self.centred_headings = rng.random() < 0.2
        self.vertical_align = rng.choice([0, 0, 0.5, 1])
        self.row_padding = rng.choice([0.5, 2, 4, 7])
        self.rules = rng.choice(["none", "heading", "rows", "grid", "stripes"])
        self.repeat_headings = rng.random() < 0.75
        self.carry_forward = rng.random() < 0.35

        self.totals = rng.choice(["right", "right", "tight", "left", "wide", "across"])
        self.tax_table = rng.choice(["none", "none", "before", "after"])

    def number(self, value: Decimal, places: int | None = 2) -> str:
        text = f"{value.normalize():,f}" if places is None else f"{value:,.{places}f}"
        separators = self.label["separators"]
        return text.translate({ord(","): separators[:-1], ord("."): separators[-1]})

    def money(self, value: Decimal, currency: bool = True) -> str:
        text = self.number(abs(value), max(2, -int(value.as_tuple().exponent)))
        if currency:
            text = self.money_format.format(text)
        return self.negative_format.format(text) if value < 0 else text

    def percent(self, value: Decimal) -> str:
        return self.percent_format.format(self.number(value, None))

    def day(self, value: date) -> str:
        return value.strftime(self.date_format).format(day=value.day, month=self.words["months"][value.month - 1])
