"""`loopwatch stats`: the alert history, counted."""

from collections import Counter

from rich.table import Table

from loopwatch.cli._history import ProjectOption, SinceOption, read_alerts
from loopwatch.cli._output import JsonOption, console, print_json
from loopwatch.forensics.wording import counted, short_path

_GROUPS = ("detector", "action", "client", "project")
_ROWS = 10


def stats(since: SinceOption = None, project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Count past alerts by detector, action, client and project."""
    alerts = read_alerts(since, project)
    loops = Counter((alert["session"], alert["loop"]) for alert in alerts if alert["loop"])
    totals = {
        "alerts": len(alerts),
        "sessions": len({alert["session"] for alert in alerts}),
        "loops": len(loops),
        "loops_alerted_again": sum(count > 1 for count in loops.values()),
    }
    groups = {group: Counter(alert[group] for alert in alerts) for group in _GROUPS}
    if as_json:
        print_json(totals | {f"by_{group}": dict(counts.most_common()) for group, counts in groups.items()})
        return
    out = console()
    if not alerts:
        out.print("No alerts match." if since or project else "No alerts so far.")
        return
    out.print(
        f"{counted(totals['alerts'], 'alert')} in {counted(totals['sessions'], 'session')}. "
        f"Of {counted(totals['loops'], 'loop')}, {totals['loops_alerted_again']} got more than one alert."
    )
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(overflow="fold")
    table.add_column(justify="right")
    for group, counts in groups.items():
        table.add_row()
        table.add_row(f"By {group}", style="bold")
        for name, count in counts.most_common(_ROWS):
            table.add_row(f"  {short_path(name)}", f"{count:,}")
    out.print(table)
