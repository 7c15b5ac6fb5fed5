"""Scores each source of the modern runs with limits that were chosen on the other sources alone.

That guards the limits against overfitting. It cannot guard the rules' shape, which was designed with all in view.
"""

import sys
from itertools import product
from pathlib import Path

from benchmarks.detection import rows
from benchmarks.scoring import counts, sizes
from loopwatch.core.detectors import DETECTORS
from loopwatch.core.engine import Engine
from loopwatch.core.events import Call
from loopwatch.core.observation import observe
from loopwatch.forensics.reading.traces import events_of

LIMITS = {"same_failure": (3, 4, 5), "rewording": (4, 5, 6), "unanswered": (4, 5, 6), "no_progress": (3, 4, 5)}
COST_OF_A_FALSE_ALARM = 2  # In caught loops.


def alerts_with(settings, runs):
    return {
        run_id: [alert.call for alert in map(Engine(settings).feed, events) if alert] for run_id, events in runs.items()
    }


def only(names):
    return {f"{detector.name}.enabled": detector.name in names for detector in DETECTORS}


def candidates(runs):
    """The alerts for each choice of limits. Detectors are independent, so each runs once for each of its own."""
    fixed = alerts_with(only({detector.name for detector in DETECTORS} - LIMITS.keys()), runs)
    alone = {
        (name, limit): alerts_with(only({name}) | {f"{name}.limit": limit}, runs)
        for name, limits in LIMITS.items()
        for limit in limits
    }
    for choice in product(*LIMITS.values()):
        parts = [fixed, *(alone[pair] for pair in zip(LIMITS, choice, strict=True))]
        yield choice, {run_id: [call for part in parts for call in part[run_id]] for run_id in runs}


def worth(labels, alerts):
    caught, in_time, false_alarms = counts(labels, alerts)
    return caught - COST_OF_A_FALSE_ALARM * false_alarms, in_time


def show(name, labels, figures, limits=""):
    loops, clean = sizes(labels)
    print(f"{name:<36}{f'{figures[0]} of {loops}':>10}{figures[1]:>9}{f'{figures[2]} of {clean}':>14}  {limits}")


def main(corpus):
    labels = list(rows(corpus / "modern-labels.jsonl"))
    runs = {
        run["id"]: [observe(event) if isinstance(event, Call) else event for event in events_of(run["steps"], sys.exit)]
        for run in rows(corpus / "runs/modern.jsonl.gz")
    }
    alerts_by_choice = dict(candidates(runs))
    print(f"\n{'Source left out':<36}{'Caught':>10}{'In time':>9}{'False alarms':>14}  {', '.join(LIMITS)}")
    all_alerts = {}
    for source in sorted({run["source"] for run in labels}):
        own, others = [run for run in labels if run["source"] == source], [r for r in labels if r["source"] != source]
        choice = max(alerts_by_choice, key=lambda choice: worth(others, alerts_by_choice[choice]))
        settings = {f"{name}.limit": limit for name, limit in zip(LIMITS, choice, strict=True)}
        all_alerts |= alerts_with(settings, {run["id"]: runs[run["id"]] for run in own})
        show(source, own, counts(own, all_alerts), choice)
    show("All", labels, counts(labels, all_alerts))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
