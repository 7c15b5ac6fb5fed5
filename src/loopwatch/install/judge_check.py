"""What `doctor` checks about the judge: it asks about an invented loop, so nothing of the person's is sent."""

import os
import time
from collections.abc import Mapping
from typing import Any

from loopwatch.clients.registering.registration import HealthCheck
from loopwatch.core.events import Call
from loopwatch.core.observation import observe
from loopwatch.install.machine import Machine
from loopwatch.judge.asking import Judge, judges_for
from loopwatch.judge.entry import Entry
from loopwatch.judge.question import question_about
from loopwatch.judge.verdict import HIGHEST_SCORE, JudgeError, is_loop

_FIX = "Correct the [judge] table in your config.toml, or turn it off: loopwatch install --no-judge"


def check_judge(machine: Machine) -> list[HealthCheck]:
    values = machine.settings.values
    if not values["judge.enabled"]:
        return []
    try:
        return [_try(judge, values) for judge in judges_for(values, machine.folders, os.environ)]
    except JudgeError as error:
        return [HealthCheck("fault", f"The judge cannot be asked: {error}.", _FIX)]


def plain_loop() -> list[Call]:
    calls = []
    for seconds in range(1, 9):
        edit = {"file_path": "db.py", "old_string": f"TIMEOUT = {seconds}", "new_string": f"TIMEOUT = {seconds + 1}"}
        failure = "Exit code 1\nModuleNotFoundError: No module named 'psycopg'"
        calls += [Call("Edit", edit), Call("Bash", {"command": "python db.py"}, failure, error=True)]
    return calls


def _try(judge: Judge, values: Mapping[str, Any]) -> HealthCheck:
    name, start = f"The judge ({judge.backend.destination})", time.monotonic()
    try:
        verdict = judge.ask(question_about([Entry(observe(call)) for call in plain_loop()]))
    except JudgeError as error:
        return HealthCheck("fault", f"{name} gave no verdict: {str(error).rstrip('.')}.", _FIX)
    said = f"{name} scored a plain loop {verdict.score} of {HIGHEST_SCORE}, in {time.monotonic() - start:.1f} seconds"
    if is_loop(verdict, values):
        return HealthCheck("ok", f"{said}.")
    fix = "Choose a more capable `judge.model`, or lower `judge.threshold`."
    return HealthCheck("warning", f"{said}. It would warn only from {values['judge.threshold']}.", fix)
