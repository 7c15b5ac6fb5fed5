"""Calls succeed, and bring nothing new."""

from itertools import pairwise
from typing import ClassVar

from loopwatch.core.bounded import remember
from loopwatch.core.detectors.base import MOST_EVIDENCE, USE_WHAT_YOU_HAVE, Detector, Finding, Setting, rounds, tally
from loopwatch.core.observation import EDIT, READ, SHELL, Observation
from loopwatch.core.paths import normalise
from loopwatch.core.periods import cycle_period
from loopwatch.core.state import Step

_MOST_CALLS_BETWEEN = 10


class IdenticalCalls(Detector):
    """The same call gets the same result, with nothing changed in between."""

    name = "identical_calls"
    options: ClassVar = {
        "limit": Setting(4, "Identical calls with identical results, close together."),
        "consecutive_limit": Setting(3, "The same, with no other call between them."),
    }

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if seen.waits or step.new_change:
            self.state.clear()
        has_own_rule = step.patient or (seen.failed and (seen.kind == EDIT or (seen.kind == SHELL and seen.call.error)))
        earlier = self.state.get(step.signature)
        if earlier:
            recent = earlier["calls"][-1] >= steps[-_MOST_CALLS_BETWEEN - 2 :][0].number
            if has_own_rule or not recent or not step.stale or earlier["result"] != step.result:
                del self.state[step.signature]
        if has_own_rule:
            return None
        entry = tally(self.state, step.signature, step)
        entry["result"] = step.result
        running = self.option["consecutive_limit"]
        last = steps[-running:]
        consecutive = entry["calls"][-running:] == [step.number for step in last] and rounds(last) == running
        if entry["count"] < self.option["limit"] and not consecutive:
            return None
        summary = f"`{step.label}` gave the same result {entry['count']} times"
        return Finding(step.signature, entry["count"], entry["calls"], summary, USE_WHAT_YOU_HAVE, seen.error_line)

    def on_compact(self) -> None:
        self.state.clear()


_CYCLE_ADVICE = (
    "Another round will end the same way. Say what these calls showed, name the root cause, then do one thing "
    "differently, or ask the user."
)


class Cycle(Detector):
    """A few calls come round in the same order, with the same results."""

    name = "cycle"
    options: ClassVar = {
        "limit": Setting(3, "Laps of a cycle of two or three calls. A longer cycle needs one lap less."),
        "longest": Setting(8, "Most calls in one lap."),
    }

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        laps, period = self.option["limit"], 0
        if not steps[-1].new_call:
            keys = [step.signature + step.result for step in steps]
            period = cycle_period(keys, laps, 3)
            if not period and (period := cycle_period(keys, laps := max(2, laps - 1), self.option["longest"])) < 4:
                period = 0
        involved = steps[-period * laps :]
        if not period or rounds(involved) < laps or any(step.patient for step in involved):
            self.state.clear()
            return None
        self.state["length"] = self.state.get("length", period * laps - 1) + 1
        count = self.state["length"] // period
        names = " → ".join(f"`{step.label[:50]}`" for step in steps[-period:][:3]) + " → …" * (period > 3)
        summary = f"a cycle of {period} calls came round {count} times with the same results: {names}"
        return Finding("", count, [step.number for step in involved], summary, _CYCLE_ADVICE)


_REREADING_ADVICE = (
    "You already have this text. Say what you are looking for, then act on what you have read, or ask the user."
)
_ADVICE_AFTER_COMPACTION = (
    "Reading it all again will fill the context again. Write down what you know and the next step, read only the "
    "part that this step needs, and make the change, or ask the user."
)


def _file_read(seen: Observation) -> str:
    if seen.failed or not seen.looks:
        return ""
    if seen.traits.shows:
        return normalise(seen.traits.shows, seen.call.cwd)
    return seen.paths[0] if seen.kind == READ and seen.paths else ""


class Rereading(Detector):
    """The agent reads what it has read already, and does nothing with it."""

    name = "rereading"
    options: ClassVar = {
        "limit": Setting(4, "Reads of one file, in any ranges, that show no new line."),
        "compaction_limit": Setting(6, "Rereads of the same files over two or more compactions, with no edit."),
    }

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if seen.waits or step.new_change:
            self.state.clear()
        if not (path := _file_read(seen)):
            return None
        rereads = self.state.setdefault("rereads", {})
        if step.new_lines:
            rereads.pop(path, None)
            return self._read_afresh(path, seen, step)
        entry = tally(rereads, path, step)
        if entry["count"] < self.option["limit"]:
            return None
        summary = f"`{seen.show(path)}` was read again {entry['count']} times, and showed nothing new"
        return Finding(path, entry["count"], entry["calls"], summary, _REREADING_ADVICE)

    def _read_afresh(self, path: str, seen: Observation, step: Step) -> Finding | None:
        """Text that is new to this context may have been in the ones before it."""
        opened, context = self.state.setdefault("opened", {}), str(self.state.get("compactions", 0))
        earlier = opened.get(path)
        if earlier and earlier["batch"] == context:
            return None
        if earlier and seen.lines.isdisjoint(earlier["sample"]):
            del opened[path]
        entry = tally(opened, path, step._replace(batch=context))
        entry["sample"] = sorted(seen.lines)[:8]
        count = entry["count"] - 1
        # Rereading a plan is how work goes on. The loop is a context that is mostly refilled with the same files.
        if count < 2 or self.state.get("explored") or sum(self._rereads_in_context()) < self.option["compaction_limit"]:
            return None
        summary = f"`{seen.show(path)}` was read again after each of {count} compactions, and nothing was changed"
        return Finding("compactions", count, entry["calls"], summary, _ADVICE_AFTER_COMPACTION)

    def _rereads_in_context(self) -> list[int]:
        """For each file opened since the last compaction, how many contexts had it before."""
        context = str(self.state.get("compactions", 0))
        return [file["count"] - 1 for file in self.state.get("opened", {}).values() if file["batch"] == context]

    def on_compact(self) -> None:
        rereads = self._rereads_in_context()
        self.state["explored"] = 2 * rereads.count(0) >= len(rereads)
        self.state.update(compactions=self.state.get("compactions", 0) + 1, rereads={})


def similarity(first: Step, second: Step) -> float:
    """1 for the same call, 0 for another tool, and from 0.5 up by the share of words that the arguments have alike."""
    if first.tool != second.tool:
        return 0
    if first.signature == second.signature:
        return 1
    words, others = set(first.sketch), set(second.sketch)
    return 0.5 + 0.49 * 2 * len(words & others) / (len(words) + len(others) or 1)


class SimilarCalls(Detector):
    """Calls that are nearly alike bring nothing new."""

    name = "similar_calls"
    options: ClassVar = {
        "detection_window": Setting(10, "How many of the latest calls are looked at, up to 40."),
        "similarity_threshold": Setting(0.85, "How alike they must be on average, from 0 to 1.", minimum=0),
        "limit": Setting(5, "Similar calls in the window, since the last call that brought something new."),
    }

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if not step.stale or step.patient:
            self.state.update(since=step.number, count=0)
            return None
        window = steps[-self.option["detection_window"] :]
        since = self.state.get("since", 0)
        stale = [other for other in window if other.number > since and other.tool == step.tool]
        needed = min(self.option["limit"], self.option["detection_window"])
        if rounds(stale) < needed or len({other.signature for other in stale}) == 1:
            return None
        if sum(similarity(*pair) for pair in pairwise(stale)) < self.option["similarity_threshold"] * (len(stale) - 1):
            return None
        count = self.state["count"] = max(self.state.get("count", 0) + 1, len(stale))
        summary = f"{count} calls like `{step.label}` brought nothing new"
        return Finding("", count, [other.number for other in stale], summary, USE_WHAT_YOU_HAVE, seen.error_line)


_DECAY = 0.85
_CALLS_SHOWN = 8  # Earlier ones have all but decayed, and would stretch the loop over healthy work.


class NoProgress(Detector):
    """Call after call brings nothing new, in no fixed pattern.

    A score rises with each call that brings no new line, and decays with each call that does.
    """

    name = "no_progress"
    options: ClassVar = {
        "limit": Setting(4.0, "The score at which it speaks. Each call that brings nothing new adds 1.")
    }

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        step = steps[-1]
        if seen.waits:
            self.state.clear()
        if step.patient:
            return None
        score = self.state.get("score", 0.0)
        if not step.stale:
            self.state["score"] = score * (_DECAY if step.new_lines or step.changes else 1)
            if self.state["score"] < 1:
                self.state.pop("stale", None)
            return None
        counted = self.state.get("stale", {}).get("count", 0)
        entry = tally(self.state, "stale", step)
        if entry["count"] > counted:
            score = self.state["score"] = score + 1
        if score < self.option["limit"]:
            return None
        if len({other.signature for other in steps if other.number in entry["calls"]}) == 1:
            return None  # One call, repeated, has rules and limits of its own.
        summary = f"{entry['count']} recent calls brought nothing new, the last being `{step.label}`"
        return Finding("", entry["count"], entry["calls"][-_CALLS_SHOWN:], summary, USE_WHAT_YOU_HAVE, seen.error_line)

    def on_compact(self) -> None:
        self.state.clear()


_REPEATED_TURNS_ADVICE = (
    "Doing it again in another turn will not help. Take the next step with what you have, or tell the user plainly "
    "what blocks you."
)


class RepeatedTurns(Detector):
    """Turn after turn does the same and learns nothing, as when a script answers every stop with "continue".

    `known` holds the calls, with their results, of the turns since the last one that did something new.
    """

    name = "repeated_turns"
    options: ClassVar = {
        "limit": Setting(4, "Turns running that make only the same calls, with the same results."),
        "pause_seconds": Setting(60, "A pause this long before a turn marks scheduled work or a person.", minimum=0),
    }

    def on_call(self, seen: Observation, steps: list[Step]) -> Finding | None:
        state, step = self.state, steps[-1]
        key = step.signature + step.result
        known = state.setdefault("known", {})
        if key not in known or seen.waits:
            state.update(turns=1, calls=[], fresh=True)
        elif len(steps) == 1 and not state.get("fresh"):
            state["turns"] += 1
        remember(known, key, 1, most=30)
        state["calls"].append(step.number)
        del state["calls"][1:-MOST_EVIDENCE]
        state.update(at=seen.call.at, made=state.get("made", 0) + 1)
        # A turn that opens like the others may yet do something new, so it is judged when it is as long as the last.
        if state["turns"] < self.option["limit"] or state["made"] < state["made_before"]:
            return None
        summary = f"{state['turns']} turns running made the same calls and learnt nothing, such as `{step.label}`"
        return Finding("", state["turns"], state["calls"], summary, _REPEATED_TURNS_ADVICE, seen.error_line)

    def on_turn(self, at: float | None) -> None:
        state = self.state
        if at and state.get("at") and at - state["at"] >= self.option["pause_seconds"]:
            state.clear()
        if state.get("made"):
            state.update(made_before=state["made"], made=0, fresh=False)
