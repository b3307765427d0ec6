"""Each run's test score against its speed, with the peers' speeds for scale."""

import json
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, ScalarFormatter
from timing import Timing


def plot_quality(runs: dict[Path, Timing], peers: list[Timing], output_path: Path) -> None:
    figure = Figure((6.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for run, timing in runs.items():
        metrics = json.loads((run / "metrics.json").read_text())
        score, interval = metrics["test"]["macro_f1"], metrics["test"]["intervals"]["macro_f1"]
        speed, bounds = timing.text_count / timing.seconds, [interval["low"], interval["high"]]
        axes.errorbar(speed, score, [[abs(bound - score)] for bound in bounds], fmt="o", color="C0")
        axes.annotate(metrics["model"], (speed, score), (7, 0), textcoords="offset points")
    finished = (peer for peer in peers if peer.finished)
    for peer, style in zip(finished, (":", "--", "-."), strict=False):
        axes.axvline(peer.text_count / peer.seconds, color="grey", linestyle=style, label=peer.name)
    axes.set(xscale="log", xlabel="texts a second", ylabel=f"{metrics['task']} test macro-F1")
    axes.margins(x=0.12)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.minorticks_off()
    axes.legend(frameon=False, loc="upper right")
    figure.savefig(output_path, dpi=110)
