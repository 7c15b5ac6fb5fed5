"""`loopwatch unmute`: end a mute."""

from loopwatch.cli._output import JsonOption, console, print_json
from loopwatch.cli._state import in_this_project
from loopwatch.forensics.wording import short_path
from loopwatch.storage import project
from loopwatch.storage.store import Records


def _unmute(records: Records, root: str) -> tuple[str, bool]:
    was_muted = project.muted_until(records, root) is not None
    project.unmute(records, root)
    return root, was_muted


def unmute(as_json: JsonOption = False) -> None:
    """Let loopwatch speak in this project again."""
    root, was_muted = in_this_project(_unmute)
    if as_json:
        print_json({"project": root, "was_muted": was_muted})
    else:
        console().print(f"Unmuted {short_path(root)}." if was_muted else f"{short_path(root)} was not muted.")
