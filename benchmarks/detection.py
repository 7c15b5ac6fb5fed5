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

from benchmarks.scoring import counts, sizes

TIMING_ROUNDS = 3
RUN_FILES = ("modern", "labelled", "everyday")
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
    modern, older = (list(rows(corpus / name)) for name in ("modern-labels.jsonl", "labels.jsonl"))
    modern_alerts, older_alerts, everyday = (alerts_of(corpus / f"runs/{name}.jsonl.gz") for name in RUN_FILES)
    by_claude_code = [run for run in modern if run["agent"] == "claude-code"]
    figures = {}
    for name, labels, alerts in (
        ("Modern", modern, modern_alerts),
        ("Modern, by Claude Code", by_claude_code, modern_alerts),
        ("Older", older, older_alerts),
    ):
        loops, clean = sizes(labels)
        measures = (f"{name}: caught of {loops}", f"{name}: in time", f"{name}: false alarms of {clean}")
        figures |= dict(zip(measures, counts(labels, alerts), strict=True))
    cases, case_alerts = list(rows(corpus / "cases.jsonl")), alerts_of(corpus / "cases.jsonl")

    def is_right(case):
        calls = case_alerts[case["id"]]
        return any(call <= case["by_call"] for call in calls) if case["expect"] == "alert" else not calls

    figures[f"Everyday sessions alerted, of {len(everyday)}"] = sum(map(bool, everyday.values()))
    figures[f"Scenario cases right, of {len(cases)}"] = sum(map(is_right, cases))
    return figures


def replay_ratio(path):
    pairs = [(seconds(python, "-c", DECODE, path), seconds(loopwatch_alerts, path)) for _ in range(TIMING_ROUNDS)]
    decoding, replay = map(min, zip(*pairs, strict=True))
    return replay / decoding


def main(corpus):
    if not (corpus / "modern-labels.jsonl").is_file():
        sys.exit(f"{corpus} holds no modern-labels.jsonl. docs/benchmarks.md describes the corpus.")
    for name in RUN_FILES:
        print(f"Replay time against decoding, {name}: {replay_ratio(corpus / f'runs/{name}.jsonl.gz'):.1f}x")
    ours, theirs = score(corpus, loopwatch_alerts), score(corpus, unwedge_alerts)
    print(f"\n{'':<48}{'loopwatch':>10}{'unwedge':>10}")
    for measure in ours:
        print(f"{measure:<48}{ours[measure]:>10}{theirs[measure]:>10}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
