"""Draws the speed-ups that the scoreboards printed, as one picture.

usage: chart.py PICTURE OUTPUT...

Each OUTPUT is a file with what one table printed: `bundle/run bench rows`, `bundle/run bench-python B torch cupy jax`,
the same with D, `bundle/run bench-python C` or `bundle/run bench-specialists`. The README's picture is docs/speed.svg.
"""

import statistics
import sys
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

import scores
from scores import Table

# There is no background, so each colour has to show on both a white page and a black one.
INK, BAR, LOSS = "#737b85", "#2f81d6", "#d9622b"
# In points.
ROW, COLUMN, LABELS, FONT = 11.5, 346, 196, 8
# In rows: above a table's first bar, and below its last.
HEADING, FOOTING = 3, 2
TICKS = [1, 2, 5, 10, 20, 50]
STYLE = {
    "font.size": FONT,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "text.color": INK,
    # Text stays text, which keeps the file small, and the same input gives the same ids.
    "svg.fonttype": "none",
    "svg.hashsalt": "ordina",
}


def _title(table: Table) -> str:
    *others, last = table.peers
    peers = f"the {'faster' if len(others) == 1 else 'best'} of {', '.join(others)} and {last}" if others else last
    return f"{'GPU' if table.is_gpu else 'CPU'}{' selection' * table.is_selection}, against {peers}"


def _draw_table(axes: Any, table: Table, greatest: float) -> None:
    """Bars start at 1× on a log scale, so a loss points left. The axes count rows downwards, from the heading."""
    labels, ratios = zip(*table.rows, strict=True)
    places = range(HEADING, HEADING + len(ratios))
    left = min(1, *ratios)
    axes.set_axis_off()
    axes.set(xscale="log", xlim=(left, 2.5 * greatest), ylim=(places.stop + FOOTING - 0.5, -0.5))

    def write(text: str, x: float, row: float, shift: float, **style: Any) -> None:
        axes.annotate(text, (x, row), (shift, 0), textcoords="offset points", va="center", **style)

    write(_title(table), left, 0.4, 8 - LABELS, weight="bold", size=FONT + 2, color=BAR)
    mean = statistics.geometric_mean(ratios)
    write(f"From {table.language}, {table.device}. Geometric mean {mean:.1f}×", left, 1.6, 8 - LABELS)
    for tick in [tick for tick in TICKS if tick <= greatest]:
        axes.vlines(tick, places.start - 0.6, places.stop - 0.4, INK, linewidth=0.6, alpha=0.25, zorder=0)
        write(f"{tick}×", tick, places.stop + 0.2, 0, ha="center")
    write("the peer's time over Ordina's", left, places.stop + 0.2, -12, ha="right", style="italic")
    for place, label, ratio in zip(places, labels, ratios, strict=True):
        axes.barh(place, ratio - 1, 0.66, left=1, color=BAR if ratio >= 1 else LOSS)
        write(label, left, place, -5, ha="right")
        write(f"{ratio:.1f}×", max(ratio, 1), place, 3, weight="bold")


def draw(tables: list[Table], picture: Path) -> None:
    """Each table goes below the shorter of two columns, which is then stretched. All have one scale."""
    ends, placed = [0] * min(len(tables), 2), []
    for table in tables:
        column = ends.index(min(ends))
        rows = HEADING + len(table.rows) + FOOTING
        ends[column] += rows
        placed.append((table, column, ends[column], rows))
    width, greatest = len(ends) * COLUMN, max(1, *(ratio for table in tables for _, ratio in table.rows))
    with matplotlib.rc_context(STYLE):
        figure = Figure((width / 72, max(ends) * ROW / 72))
        for table, column, end, rows in placed:
            height = ends[column]
            box = (column * COLUMN + LABELS) / width, 1 - end / height, (COLUMN - LABELS) / width, rows / height
            _draw_table(figure.add_axes(box), table, greatest)
        figure.savefig(picture, transparent=True, metadata={"Date": None, "Creator": None})


def main(arguments: list[str]) -> int:
    if len(arguments) < 2:
        print(__doc__, file=sys.stderr)
        return 2
    picture, *outputs = map(Path, arguments)
    draw([scores.read(output.read_text()) for output in outputs], picture)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
