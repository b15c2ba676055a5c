"""Makes up an invoice's contents and amounts, with a supplier's error if asked."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from random import Random

from style import Style

ZERO = Decimal("0.00")
NAMES = ["Brindlecot", "Valdorine", "Orlenbach", "Terwolm", "Montebrina", "Akyelken", "Riberalta", "Quillmark"]
ERRORS = {
    "line": "a line total is not quantity × price, and the totals use the right amount",
    "line carried": "a line total is not quantity × price, and the totals follow it",
    "subtotal": "the subtotal is not the sum of the lines",
    "tax": "a tax amount does not match its rate",
    "total": "the grand total does not follow from the amounts above it",
    "discount": "the discount is shown but not deducted",
}


def cents(value: Decimal) -> Decimal:
    return value.quantize(ZERO, ROUND_HALF_UP)


def fill(rng: Random, pattern: str) -> str:
    alphabets = {"#": "123456789", "@": "BCDKMPRST"}
    return "".join(rng.choice(alphabets.get(character, character)) for character in pattern)


def slip(rng: Random, value: Decimal) -> Decimal:
    """An error too large to be rounding. It never changes the sign of `value`."""
    size = max(cents(abs(value) * rng.randint(4, 15) / 100), Decimal(rng.randint(200, 900)) / 100)
    if abs(value) > 2 * size and rng.random() < 0.3:
        size = -size
    return cents(-size if value < 0 else size)


@dataclass
class Line:
    code: str
    description: str
    quantity: Decimal
    unit: str
    price: Decimal
    discount: Decimal
    rate: Decimal
    total: Decimal


class Invoice:
    def __init__(self, rng: Random, style: Style, line_count: int | None, planted: bool) -> None:
        self.error = rng.choice(list(ERRORS)) if planted else None
        self.supplier, self.customer = (f"{name} {rng.choice(style.words['company'])}" for name in rng.sample(NAMES, 2))
        self.issued = date(2024, 1, 1) + timedelta(rng.randrange(730))
        year = self.issued.year
        self.number = fill(rng, rng.choice(["######", "@@-#####", f"{year}-0###", f"@{year}/###", f"@@@{year}0000###"]))
        self.credit = rng.random() < 0.12
        self.sign = -1 if self.credit and rng.random() < 0.5 else 1
        self.gross = rng.random() < 0.2
        count = line_count or rng.choice([1, 2, 3, 4, 5, 6, 8, 12, 20, 45, 80])
        self.lines = self._make_lines(rng, style, count)

        discounted = self.error == "discount" or rng.random() < 0.2
        self.discount_percent = Decimal(rng.choice([3, 5, 10]) if discounted else 0)
        self.shipping = self.sign * Decimal(rng.choice(["6.90", "12.50", "24.00"])) if rng.random() < 0.2 else ZERO
        self._add_up(rng)
        self.paid = cents(self.total * Decimal("0.3")) if not self.credit and rng.random() < 0.15 else ZERO

    def _make_lines(self, rng: Random, style: Style, count: int) -> list[Line]:
        rates = [Decimal(rate) for rate in style.words["tax_rates"][: rng.choice([1, 1, 2, 3])]]
        code = rng.choice(["@@-####", "######", "##.###.##", "@###-@@"])
        discounts = [0, 5, 10, 25] if rng.random() < 0.25 else [0]
        price_places = rng.choice([2, 2, 2, 2, 4])
        most_details = rng.choice([0, 1, 3])
        lines = []
        for index in range(count):
            details = rng.sample(style.words["details"], rng.randint(0, most_details))
            description = ", ".join([rng.choice(style.words["products"]), *details])
            quantity = self.sign * Decimal(rng.choice(["1", "1", "2", "3", "5", "12", "24", "150", "2.5", "7.25"]))
            # One sizeable line keeps even the smallest discount well clear of rounding.
            low, high = (100, 1500) if index == 0 else (1, rng.choice([10, 100, 400]))
            price = Decimal(rng.randint(low * 10**price_places, high * 10**price_places)).scaleb(-price_places)
            discount = Decimal(rng.choice(discounts))
            total = cents(quantity * price * (100 - discount) / 100)
            unit, rate = rng.choice(style.words["units"]), rng.choice(rates)
            lines.append(Line(fill(rng, code), description, quantity, unit, price, discount, rate, total))
        rng.shuffle(lines)
        return lines

    def _add_up(self, rng: Random) -> None:
        sums: dict[Decimal, Decimal] = defaultdict(Decimal)
        for line in self.lines:
            sums[line.rate] += line.total
        main_rate = max(sums, key=lambda rate: abs(sums[rate]))
        if self.error in ("line", "line carried"):
            line = rng.choice(self.lines)
            difference = slip(rng, line.total)
            line.total += difference
            if self.error == "line carried":
                sums[line.rate] += difference
        if self.error == "subtotal":
            sums[main_rate] += slip(rng, sums[main_rate])
        self.subtotal = sum(sums.values(), ZERO)

        discounts = {rate: cents(amount * self.discount_percent / 100) for rate, amount in sums.items()}
        self.discount = sum(discounts.values(), ZERO)
        if self.error != "discount":
            sums = {rate: amount - discounts[rate] for rate, amount in sums.items()}
        sums[max(sums)] += self.shipping

        self.taxes = {rate: cents(sums[rate] * rate / (100 + rate if self.gross else 100)) for rate in sorted(sums)}
        if self.error == "tax":
            self.taxes[main_rate] += slip(rng, self.taxes[main_rate])
        self.bases = {rate: sums[rate] - (tax if self.gross else 0) for rate, tax in self.taxes.items()}
        self.net = sum(self.bases.values(), ZERO)
        self.tax = sum(self.taxes.values(), ZERO)
        self.total = self.net + self.tax
        if self.error == "total":
            self.total += slip(rng, self.total)
