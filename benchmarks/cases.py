"""Ten-line e-invoices with their catalog and contract. Every tenth invoice overcharges by a known amount."""

import json
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from random import Random

HEAD, LINE, FOOT = Path(__file__).with_name("invoice.xml.template").read_text().split("<!-- each line -->\n")
SUPPLIERS = [f"{tree} Supply" for tree in "Alder Birch Cedar Elm Fir Hazel Larch Maple Oak Rowan".split()]  # noqa: SIM905
SURCHARGE_CENTS = 150


def money(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


def price_cents(product: int) -> int:
    return 500 + product * 7919 % 20_000


@dataclass(frozen=True)
class Case:
    rows: int = 2_000

    def references(self) -> list[tuple[str, str, str]]:
        """Each is an id, a kind and the content."""
        rows = (
            f"{SUPPLIERS[code % len(SUPPLIERS)]},P-{code},Spare part {code},{money(price_cents(code))},EUR\n"
            for code in range(self.rows)
        )
        catalog = "supplier,product_code,description,unit_price,currency\n" + "".join(rows)
        contract = json.dumps({"supplier": SUPPLIERS[0], "currency": "EUR", "allowed_charges": {"freight": "25.00"}})
        return [("catalog.csv", "catalog", catalog), ("contract.json", "contract", contract)]

    def invoice(self, serial: int) -> str:
        rng = Random(serial)
        supplier = rng.randrange(len(SUPPLIERS))
        lines, net = [], 0
        for line, product in enumerate(rng.sample(range(supplier, self.rows, len(SUPPLIERS)), 10), 1):
            is_planted = line == 1 and serial % 10 == 0
            price, quantity = (
                price_cents(product) + is_planted * SURCHARGE_CENTS,
                1 if is_planted else rng.randint(1, 40),
            )
            net += price * quantity
            total = money(price * quantity)
            lines.append(LINE.format(line=line, product=product, price=money(price), quantity=quantity, total=total))
        tax = (net * 2 + 5) // 10
        head = HEAD.format(number=f"B-{serial}", date=f"2026{rng.randint(1, 12):02}{rng.randint(1, 28):02}")
        foot = FOOT.format(supplier=SUPPLIERS[supplier], net=money(net), tax=money(tax), gross=money(net + tax))
        return head + "".join(lines) + foot

    def write(self, folder: Path, invoices: int) -> None:
        (folder / "invoices").mkdir(parents=True)
        for name, _, content in self.references():
            (folder / name).write_text(content)
        for serial in range(invoices):
            (folder / "invoices" / f"{serial}.xml").write_text(self.invoice(serial))


def check_overcharge(found: dict[str, str], serials: range) -> None:
    planted = money(SURCHARGE_CENTS * sum(serial % 10 == 0 for serial in serials))
    if Decimal(found.get("EUR", 0)) != planted:
        raise SystemExit(f"the overcharge is {found}, and {planted} was planted")
