"""Measures the judge on the modern runs of a corpus, in two steps with a model's work between them.

    python -m benchmarks.judge questions CORPUS questions.jsonl
    python -m benchmarks.judge score CORPUS answers.jsonl

The first writes {"id", "question"} lines, and prints the schedule's figures. The questions quote the corpus, so keep
them out of the repository. The second reads {"id", "score", "reason", "advice"} lines.

No question depends on an answer. An id is a hash of its question, so it tells nothing of the run or its label, and
sorting by it keeps a run's windows apart. If the rules change between the steps, some questions have no answer.
"""

import argparse
import json
import sys
from hashlib import sha256
from pathlib import Path

from benchmarks.scoring import counts, lasts
from loopwatch.core.hashing import encode
from loopwatch.core.settings import complete
from loopwatch.forensics.discovery import sources
from loopwatch.forensics.reading.sessions import sessions_in
from loopwatch.judge.review import Review
from loopwatch.judge.verdict import HIGHEST_SCORE, JudgeError, validate
from loopwatch.judge.window import estimate_tokens

DEFAULTS = complete({})


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip()]


def question_id(question):
    return sha256(encode(question.text)).hexdigest()[:12]


def reviews_of(corpus):
    """The runs labelled `loop`, then those labelled `clean`: each as its label and its review."""
    labels = {run["id"]: run for run in rows(corpus / "modern-labels.jsonl")}
    runs = {"loop": [], "clean": []}
    for source in sources([corpus / "runs/modern.jsonl.gz"], []):
        for run in sessions_in(source, []):
            label = labels[run.id]
            if label["label"] in runs:
                runs[label["label"]].append((label, Review(DEFAULTS, "", run.events())))
    return runs["loop"], runs["clean"]


def share(part, whole):
    return f"{part}/{whole} ({part / max(whole, 1):.1%})"


def record_questions(corpus, target):
    loops, clean = reviews_of(corpus)
    texts = {question_id(question): question.text for _, review in loops + clean for question in review.questions}
    lines = (json.dumps({"id": key, "question": texts[key]}) + "\n" for key in sorted(texts))
    target.write_text("".join(lines), encoding="utf-8")

    calls, asked = sum(review.calls for _, review in clean), sum(len(review.questions) for _, review in clean)
    tokens = [estimate_tokens(text) for text in texts.values()]
    spans = [(loop, review) for label, review in loops for loop in label["loops"]]
    questioned = sum(any(lasts(loop, question.call) for question in review.questions) for loop, review in spans)
    answerable = sum(
        any(
            question.call >= loop["evident"] and lasts(loop, question.answered_at or 0) for question in review.questions
        )
        for loop, review in spans
    )
    print(f"Wrote {len(texts):,} questions to {target}")
    print(f"Clean runs: {calls:,} calls, {asked:,} questions, {calls / asked:.1f} calls for each question")
    print(f"Tokens in a question, estimated: mean {sum(tokens) / len(tokens):,.0f}, largest {max(tokens):,}")
    print(f"Labelled loops that get a question while they last: {share(questioned, len(spans))}")
    print(f"... once they are evident, and answered before they end: {share(answerable, len(spans))}")


def read_verdicts(path):
    verdicts = {}
    for row in rows(path):
        try:
            verdicts[row["id"]] = validate(row)
        except JudgeError as error:
            print(f"{row['id']} counts as unanswered: {error}", file=sys.stderr)
    return verdicts


def figures(loops, clean, calls_of):
    """`calls_of` gives the calls of a review at which there was an alert."""
    labels = [label for label, _ in loops + clean]
    found = counts(labels, {label["id"]: calls_of(review) for label, review in loops + clean})
    return "".join(f"{share(*pair):>18}" for pair in zip(found, (len(loops), len(loops), len(clean)), strict=True))


def score_answers(corpus, path):
    loops, clean = reviews_of(corpus)
    by_id = read_verdicts(path)
    questions = [question for _, review in loops + clean for question in review.questions]
    verdicts = {question.text: by_id.get(question_id(question)) for question in questions}
    print(f"Questions with an answer: {share(sum(map(bool, verdicts.values())), len(verdicts))}")

    def rules(review):
        return [alert.call for alert in review.rule_alerts]

    print(f"{'':<22}{'Caught':>18}{'In time':>18}{'False alarms':>18}")
    print(f"{'Rules alone':<22}{figures(loops, clean, rules)}")
    for threshold in range(1, HIGHEST_SCORE + 1):
        settings = DEFAULTS | {"judge.threshold": threshold}

        def alone(review, settings=settings):
            return [alert.call for alert, _ in review.opinions(verdicts, settings, beside_rules=False)]

        def both(review, settings=settings):
            return rules(review) + [alert.call for alert, _ in review.opinions(verdicts, settings)]

        print(f"{f'Judge alone, from {threshold}':<22}{figures(loops, clean, alone)}")
        print(f"{f'Both, from {threshold}':<22}{figures(loops, clean, both)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("questions", "score"))
    parser.add_argument("corpus", type=Path)
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    if not (arguments.corpus / "modern-labels.jsonl").is_file():
        sys.exit(f"{arguments.corpus} holds no modern-labels.jsonl. docs/benchmarks.md describes the corpus.")
    (record_questions if arguments.step == "questions" else score_answers)(arguments.corpus, arguments.file)


if __name__ == "__main__":
    main()
