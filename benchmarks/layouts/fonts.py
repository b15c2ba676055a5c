"""Finds the DejaVu and Liberation fonts and registers them with reportlab."""

from pathlib import Path

from reportlab.pdfbase.pdfmetrics import registerFont  # type: ignore
from reportlab.pdfbase.ttfonts import TTFont  # type: ignore

# Each regular face with its bold one.
FAMILIES = {
    "DejaVuSans": "DejaVuSans-Bold",
    "DejaVuSerif": "DejaVuSerif-Bold",
    "LiberationSans-Regular": "LiberationSans-Bold",
    "LiberationSerif-Regular": "LiberationSerif-Bold",
    "LiberationMono-Regular": "LiberationMono-Bold",
}


def register(folder: Path) -> None:
    for name in [*FAMILIES, *FAMILIES.values()]:
        file = min(folder.rglob(f"{name}.ttf"), default=None)
        if file is None:
            raise FileNotFoundError(f"{name}.ttf is not under {folder}")
        registerFont(TTFont(name, str(file)))
