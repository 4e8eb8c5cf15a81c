"""Prints the chart of docs/benchmarks.md as SVG, from the table of files on that page."""

import re
from pathlib import Path
from xml.sax.saxutils import escape

PAGE = Path(__file__).resolve().parents[1] / "docs/benchmarks.md"
LEFT, TOP, ROW, UNIT = 140, 34, 20, 42


def chart() -> str:
    found = re.findall(r"^\| (\S+) \|.* MB \| ([\d.]+)x \|$", PAGE.read_text(), re.MULTILINE)
    rows = sorted(((float(ratio), name) for name, ratio in found), reverse=True)
    width, bottom = LEFT + round(rows[0][0] * UNIT) + 50, TOP + ROW * len(rows)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 22}"'
        f' width="{width}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{LEFT}" y="20" font-weight="bold">The fastest peer\'s time over ours</text>',
    ]
    for i, (ratio, name) in enumerate(rows):
        top, length = TOP + ROW * i, round(ratio * UNIT)
        lines += [
            f'<text x="{LEFT - 6}" y="{top + 12}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{length}" height="{ROW - 5}" fill="#3b6ea5"/>',
            f'<text x="{LEFT + length + 5}" y="{top + 12}">{ratio}x</text>',
        ]
    lines += [
        f'<path d="M{LEFT + UNIT} {TOP - 4}V{bottom}" stroke="#000" stroke-dasharray="3"/>',
        f'<text x="{LEFT + UNIT}" y="{bottom + 14}" text-anchor="middle">as fast</text>',
    ]
    return "\n".join([*lines, "</svg>\n"])


if __name__ == "__main__":
    print(chart(), end="")
