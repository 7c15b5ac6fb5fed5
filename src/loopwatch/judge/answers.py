"""Verdicts on past runs, kept so that no question is paid for twice. Only a hash of each question is kept."""

import os
import time
from hashlib import sha256

from loopwatch.core.hashing import encode
from loopwatch.judge.verdict import JudgeError, Verdict, validate
from loopwatch.storage import journal

FILE_NAME = "judge-answers.jsonl"
VERSION = 1
_FIELDS: journal.Fields = {
    "version": int,
    "key": str,
    "model": str,
    "tokens": int | None,
    "cost_usd": float | int | None,
}


def _key(destination: str, question: str) -> str:
    return sha256(encode(f"{destination}\n{question}")).hexdigest()[:32]


class Answers:
    """Another model, or another server, has answers of its own."""

    def __init__(self, state_folder: str) -> None:
        self._path = os.path.join(state_folder, FILE_NAME)
        self._rows = {row["key"]: row for row in journal.read(self._path, _FIELDS) if row}

    def get(self, destination: str, question: str) -> Verdict | None:
        row = self._rows.get(_key(destination, question), {})
        if row.get("version") != VERSION:
            return None
        try:
            return validate(row)._replace(model=row["model"], tokens=row["tokens"], cost_usd=row["cost_usd"])
        except JudgeError:
            return None

    def put(self, destination: str, question: str, verdict: Verdict) -> None:
        key = _key(destination, question)
        self._rows[key] = {"version": VERSION, "time": time.time(), "key": key, **verdict._asdict()}
        journal.append(self._path, self._rows[key])
