"""A PDF that is written from the top of the page down."""

from pathlib import Path

from fonts import FAMILIES
from reportlab.pdfgen.canvas import Canvas  # type: ignore
from style import Style

BOTTOM_MARGIN = 60


class Sheet:
    def __init__(self, path: Path, style: Style) -> None:
        self.style = style
        # `invariant` leaves the clock out, so one seed always gives the same bytes.
        self.canvas = Canvas(str(path), pagesize=style.page_size, invariant=True)
        self.left, self.right = style.margin, style.page_size[0] - style.margin
        self.width = self.right - self.left
        self.top = self.y = style.page_size[1] - style.margin
        self.size: float = style.size

    @property
    def leading(self) -> float:
        return self.size * 1.25

    def _font(self, bold: bool) -> str:
        return FAMILIES[self.style.font] if bold else self.style.font

    def measure(self, text: str, bold: bool = False) -> float:
        return float(self.canvas.stringWidth(text, self._font(bold), self.size))

    def wrap(self, text: str, width: float, bold: bool = False) -> list[str]:
        lines: list[str] = []
        for word in text.split(" "):
            if lines and self.measure(f"{lines[-1]} {word}", bold) <= width:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        return lines

    def text(
        self, text: str, left: float, right: float, align: str = "left", bold: bool = False, drop: float = 0
    ) -> None:
        spare = right - left - self.measure(text, bold)
        self.canvas.setFont(self._font(bold), self.size)
        self.canvas.drawString(
            left + spare * {"left": 0, "centre": 0.5, "right": 1}[align], self.y - drop - self.size, text
        )

    def line(self, text: str, align: str = "left", bold: bool = False, scale: float = 1) -> None:
        size = self.size
        self.size *= scale
        for part in self.wrap(text, self.width, bold):
            self.text(part, self.left, self.right, align, bold)
            self.down()
        self.size = size

    def down(self, lines: float = 1) -> None:
        self.y -= lines * self.leading

    def box(self, left: float, right: float, height: float, shaded: bool = False) -> None:
        self.canvas.setLineWidth(0.4)
        self.canvas.setFillGray(0.92)
        self.canvas.rect(left, self.y - height, right - left, height, stroke=not shaded, fill=shaded)
        self.canvas.setFillGray(0)

    def fits(self, height: float) -> bool:
        return self.y - height >= BOTTOM_MARGIN

    def keep_together(self, lines: float) -> None:
        if not self.fits(lines * self.leading):
            self.end_page()

    def end_page(self) -> None:
        self.y = BOTTOM_MARGIN - 20
        self.line(f"{self.style.label['page']} {self.canvas.getPageNumber()}", "centre", scale=0.8)
        self.canvas.showPage()
        self.y = self.top

    def save(self) -> None:
        self.end_page()
        self.canvas.save()
