"""The e-graph's size and the best cost, step by step."""

from itertools import groupby
from typing import Any

from tilesat.explore.display.answer import Shown
from tilesat.explore.display.blocks import Table
from tilesat.explore.display.drawing import Plot
from tilesat.explore.questions.steps import Steps
from tilesat.explore.subject import cost_text


def growth(steps: Steps) -> Shown:
    numbers = [step.number for step in steps]
    classes = [len(step.after.graph.classes) for step in steps]
    costs = {step.number: step.cost for step in steps if step.cost is not None}

    def draw(figure: Any) -> None:
        sizes, best = figure.subplots(1, 2, sharex=True)
        sizes.plot(numbers, [step.nodes for step in steps], ".-", label="nodes")
        sizes.plot(numbers, classes, ".-", label="classes")
        sizes.set(title="size of the e-graph", ylim=0)
        sizes.legend(frameon=False, loc="lower right")
        for n, (phase, run) in enumerate(groupby(steps, lambda step: step.label)):
            span = [step.number for step in run]
            sizes.axvspan(span[0] - 0.5, span[-1] + 0.5, color="#f0f0f0" if n % 2 else "white", zorder=0)
            place = dict(transform=sizes.get_xaxis_transform(), rotation=90, ha="center", va="top")
            sizes.text((span[0] + span[-1]) / 2, 0.98, phase, color="#57606a", **place)
        best.plot(list(costs), list(costs.values()), ".-", drawstyle="steps-post", color="#1a7f37")
        best.set(title="best cost")
        best.axvspan(0, min(costs, default=numbers[-1]) - 0.5, color="#f0f0f0")
        best.text(0.08, 0.5, "no whole kernel yet", color="#57606a", transform=best.transAxes)
        best.set_ylim(0, 1.1 * max(costs.values(), default=1) or 1)
        for axes in (sizes, best):
            axes.set_xlabel(steps.unit)
            axes.locator_params(axis="x", integer=True)

    rows = [(x.number, x.label, x.nodes, n, cost_text(x.cost)) for x, n in zip(steps, classes, strict=True)]
    return Shown(
        Plot("growth", Table((steps.unit, "phase", "nodes", "classes", "best cost"), rows), draw, (9, 2.8))
    )
