"""Scores alerts against labelled runs, the same way for the rules, their peer and the judge."""

GRACE_CALLS = 2


def lasts(loop, call):
    return loop["start"] <= call <= loop["end"]


def is_in_time(loop, call):
    return lasts(loop, call) and call <= loop["evident"] + GRACE_CALLS


def counts(labels, alerts):
    """Loops caught, loops caught in time, and false alarms. Runs labelled unsure count for nothing."""
    loops = [run for run in labels if run["label"] == "loop"]

    def runs_with(test):
        return sum(any(test(loop, call) for loop in run["loops"] for call in alerts[run["id"]]) for run in loops)

    false_alarms = sum(bool(alerts[run["id"]]) for run in labels if run["label"] == "clean")
    return runs_with(lasts), runs_with(is_in_time), false_alarms


def sizes(labels):
    return [sum(run["label"] == label for run in labels) for label in ("loop", "clean")]
