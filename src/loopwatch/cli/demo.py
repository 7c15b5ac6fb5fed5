"""`loopwatch demo`: see it work, with no assistant."""

from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from loopwatch.cli._demo_session import Scene, play
from loopwatch.cli._output import JsonOption, complain, console, print_json


def demo(as_json: JsonOption = False) -> None:
    """Run a small failing project through real hook processes, and show what you and the model would see."""
    out, scenes = console(), []
    with TemporaryDirectory() as folder:
        for scene in play(Path(folder)):
            scenes.append(scene)
            if not as_json:
                _show(out, scene)
    if as_json:
        print_json([scene._asdict() | {"calls": [call._asdict() for call in scene.calls]} for scene in scenes])
    if any(scene.stuck != any(call.note for call in scene.calls) for scene in scenes):
        complain("the hook did not answer as it should. Run `loopwatch doctor`.")
        raise typer.Exit(1)
    if not as_json:
        out.print("Next: `loopwatch install` watches your own sessions, and `loopwatch scan` looks at past ones.")


def _show(out: Console, scene: Scene) -> None:
    out.print(scene.title, style="bold")
    for call in scene.calls:
        out.print(Text.assemble(f"  {call.call:<22}", (call.outcome, "dim")))
        for heading, words, style in (("You see", call.toast, "yellow"), ("The model reads", call.note, "cyan")):
            if words:
                out.print(f"\n  {heading}:")
                out.print(Padding(Text(words, style), (0, 0, 0, 4), expand=False))
    if not any(call.toast for call in scene.calls):
        out.print("\n  loopwatch says nothing.", style="green")
    out.print()
