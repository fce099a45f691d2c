"""Draws a panel of bars for each route."""

from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from request import request

COLUMNS = 3
KINDS = {
    "penstock": ("Penstock", "#0b62c4"),
    "floor": ("Floor: psql", "#444444"),
    "complete": ("Complete tool", "#e8923a"),
    "cloner": ("PostgreSQL only", "#a98bc9"),
    "library": ("Bare library", "#b4bcc4"),
}
STOPPED = {"hatch": "///", "edgecolor": "white"}

# Text stays text, and the same figures give the same file.
rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "bench", "font.size": 10})


def draw(axes, panel, most_bars):
    bars = sorted(panel.bars, key=lambda bar: (bar.isLowerBound, bar.value))
    for bar in bars:
        drawn = axes.barh(bar.tool, bar.value, color=KINDS[bar.kind][1], **(STOPPED if bar.isLowerBound else {}))
        label = f"{'> ' if bar.isLowerBound else ''}{bar.value:.1f}{' †' if bar.changedValues else ''}"
        axes.bar_label(drawn, [label], padding=3, fontweight="bold" if bar.kind == "penstock" else "normal")
    axes.set_title(panel.title, loc="left", fontsize=10, fontweight="bold")
    axes.set(xlim=(0, max(bar.value for bar in bars) * 1.25), ylim=(most_bars - 0.4, -0.6), xticks=[])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


rows = [request.panels[start : start + COLUMNS] for start in range(0, len(request.panels), COLUMNS)]
heights = [max(len(panel.bars) for panel in row) for row in rows]
figure = Figure(figsize=(11, 1 + 0.4 * len(rows) + 0.25 * sum(heights)), layout="constrained")
grid = figure.add_gridspec(len(rows), COLUMNS, height_ratios=heights, hspace=0.06)
for index, panel in enumerate(request.panels):
    draw(figure.add_subplot(grid[index]), panel, heights[index // COLUMNS])

legend = [Patch(color=color, label=label) for label, color in KINDS.values()]
legend.append(Patch(facecolor=KINDS["complete"][1], label="Stopped unfinished", **STOPPED))
legend.append(Patch(color="none", label="† Changed values"))
figure.legend(handles=legend, loc="outside lower center", ncols=len(legend), frameon=False, fontsize=9)
figure.suptitle(request.title)
figure.savefig(request.file, metadata={"Date": None})
