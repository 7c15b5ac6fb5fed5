"""Scores loopwatch and unwedge on a corpus of runs. docs/benchmarks.md describes the corpus and the measures."""

import gzip
import json
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from unwedge.adapters.claude_code import turn_from_hook
from unwedge.guard import HINT_ACTIONS, Guard, GuardConfig
from unwedge.policy import Action

GRACE_CALLS = 2
TIMING_ROUNDS = 3
DECODE = "import gzip,json,sys\nfor line in gzip.open(sys.argv[1]): json.loads(line)"


def rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        yield from map(json.loads, lines)


def python(*arguments):
    """Runs as a user with no settings."""
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, *arguments]
        return subprocess.run(command, env={"HOME": home}, cwd=home, capture_output=True, check=True).stdout


def loopwatch_alerts(path):
    runs = map(json.loads, python("-m", "loopwatch", "replay", path, "--json").splitlines())
    return {run["id"]: [alert["call"] for alert in run["alerts"]] for run in runs}


@cache
def unwedge_alerts(path):
    """Its rules alone, in hint mode. Each agent and turn gets a guard of its own, which spares it false alarms."""
    alerts = {}
    for run in rows(path):
        guards, calls = {}, 0
        alerts[run["id"]] = []
        for step in run["steps"]:
            if step["type"] == "turn":
                guards.pop(step["agent_id"], None)
            if step["type"] != "call":
                continue
            calls += 1
            guard, turns = guards.get(step["agent_id"]) or (Guard("", None, GuardConfig(shadow=False)), 0)
            if turn := turn_from_hook(_as_payload(step), turns + 1):
                guards[step["agent_id"]] = guard, turns + 1
                if guard.on_turn(turn).decision.action in (*HINT_ACTIONS, Action.ESCALATE):
                    alerts[run["id"]].append(calls)
    return alerts


def _as_payload(call):
    event, field = ("PostToolUseFailure", "error") if call["error"] else ("PostToolUse", "tool_response")
    return {"hook_event_name": event, "tool_name": call["tool"], "tool_input": call["input"], field: call["output"]}


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def score(corpus, alerts_of):
    labels = list(rows(corpus / "labels.jsonl"))
    loops, clean = ([run for run in labels if run["label"] == label] for label in ("loop", "clean"))
    labelled, everyday = (alerts_of(corpus / f"runs/{name}.jsonl.gz") for name in ("labelled", "everyday"))
    cases, case_alerts = list(rows(corpus / "cases.jsonl")), alerts_of(corpus / "cases.jsonl")

    def spoke(deadline):
        return sum(
            any(loop["start"] <= call <= deadline(loop) for loop in run["loops"] for call in labelled[run["id"]])
            for run in loops
        )

    def is_right(case):
        calls = case_alerts[case["id"]]
        return any(call <= case["by_call"] for call in calls) if case["expect"] == "alert" else not calls

    return {
        f"Loops caught, of {len(loops)}": spoke(lambda loop: loop["end"]),
        "In time": spoke(lambda loop: min(loop["end"], loop["evident"] + GRACE_CALLS)),
        f"False alarms in {len(clean)} clean runs": sum(bool(labelled[run["id"]]) for run in clean),
        f"Everyday sessions alerted, of {len(everyday)}": sum(map(bool, everyday.values())),
        f"Scenario cases right, of {len(cases)}": sum(map(is_right, cases)),
    }


def main(corpus):
    if not (corpus / "labels.jsonl").is_file():
        sys.exit(f"{corpus} holds no labels.jsonl. docs/benchmarks.md describes the corpus.")
    timings = {}
    for name in ("labelled", "everyday"):
        path = corpus / f"runs/{name}.jsonl.gz"
        pairs = [(seconds(python, "-c", DECODE, path), seconds(loopwatch_alerts, path)) for _ in range(TIMING_ROUNDS)]
        decoding, replay = map(min, zip(*pairs, strict=True))
        timings[f"Replay time against decoding, {name}"] = replay / decoding, seconds(unwedge_alerts, path) / decoding
    ours = score(corpus, loopwatch_alerts) | {measure: f"{both[0]:.1f}x" for measure, both in timings.items()}
    theirs = score(corpus, unwedge_alerts) | {measure: f"{both[1]:.1f}x" for measure, both in timings.items()}
    print(f"{'':<44}{'loopwatch':>10}{'unwedge':>10}")
    for measure in ours:
        print(f"{measure:<44}{ours[measure]:>10}{theirs[measure]:>10}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
