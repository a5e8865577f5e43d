"""Draws metrics as small bar charts, each on its own linear scale from zero."""

from dataclasses import dataclass
from html import escape

COLUMNS = 2
PANEL_WIDTH = 420
PANEL_HEIGHT = 116
NAME_WIDTH = 92
BAR_WIDTH = 230
ROW_HEIGHT = 20


@dataclass(frozen=True)
class Bar:
    name: str
    value: float
    label: str


@dataclass(frozen=True)
class Panel:
    title: str
    bars: list[Bar]


def draw(panels: list[Panel], ours: str) -> str:
    width, height = COLUMNS * PANEL_WIDTH, -(-len(panels) // COLUMNS) * PANEL_HEIGHT + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]
    for index, panel in enumerate(panels):
        left, top = index % COLUMNS * PANEL_WIDTH + 12, index // COLUMNS * PANEL_HEIGHT + 22
        parts.append(f'<text x="{left}" y="{top}" font-weight="bold">{escape(panel.title)}</text>')
        most = max(bar.value for bar in panel.bars) or 1
        for row, bar in enumerate(panel.bars, 1):
            line, length = top + row * ROW_HEIGHT, max(1, round(BAR_WIDTH * bar.value / most))
            colour = "#1f6f5c" if bar.name == ours else "#b4bdb9"
            parts += [
                f'<text x="{left}" y="{line}">{escape(bar.name)}</text>',
                f'<rect x="{left + NAME_WIDTH}" y="{line - 11}" width="{length}" height="14" fill="{colour}"/>',
                f'<text x="{left + NAME_WIDTH + length + 6}" y="{line}">{escape(bar.label)}</text>',
            ]
    return "\n".join([*parts, "</svg>\n"])
