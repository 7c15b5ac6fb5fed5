"""`loopwatch contract`: write, check and draw loop contracts."""

import json
from enum import StrEnum
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from loopwatch.cli._output import JsonOption, UsageError, console, print_json
from loopwatch.contracts import rules
from loopwatch.contracts.clauses import enforced_and_declared
from loopwatch.contracts.diagram import mermaid
from loopwatch.contracts.findings import ERROR, Finding
from loopwatch.contracts.model import Contract, json_schema
from loopwatch.contracts.reading import NotAContractError, parse, read
from loopwatch.contracts.score import CAVEAT, by_category, overall
from loopwatch.core.safe_text import printable

contract = typer.Typer(no_args_is_help=True, help="Write, check and draw the contract that bounds a loop.")

FileArgument = Annotated[Path, typer.Argument(metavar="FILE", help="The contract, a JSON file.")]

_NOT_A_SANDBOX = "Enforcement is a guard against accidents, not a sandbox."
_PATTERN_COMMAND = "make test"
_FINDINGS_SHOWN = 50


class Pattern(StrEnum):
    FIX_UNTIL_GREEN = "fix-until-green"
    CI_REPAIR = "ci-repair"
    SCHEDULED_WORKER = "scheduled-worker"


@contract.command()
def init(
    file: FileArgument,
    pattern: Annotated[Pattern, typer.Option(help="The kind of loop.", case_sensitive=False)] = Pattern.FIX_UNTIL_GREEN,
    verify: Annotated[str, typer.Option(metavar="COMMAND", help="The command that proves success.")] = _PATTERN_COMMAND,
) -> None:
    """Write a contract to start from. It never overwrites a file."""
    text = files("loopwatch.contracts").joinpath("patterns", f"{pattern}.json").read_text(encoding="utf-8")
    content = text.replace(json.dumps(_PATTERN_COMMAND), json.dumps(verify)).encode()
    try:
        findings = rules.check(parse(content))
    except NotAContractError as error:
        findings = error.findings
    if findings:
        raise UsageError(f"--verify: {findings[0].message} {findings[0].fix}")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("xb") as output:
            output.write(content)
    except FileExistsError:
        raise UsageError(f"{file} already exists, and was left as it is.") from None
    _say(f"Wrote {file}, which takes `{verify}` as proof of success. Fit it to your loop, then:")
    _say(f"  1. Check it: loopwatch contract validate --strict {file}")
    _say(f"  2. Put this at the top of .loopwatch.toml: contract = {json.dumps(file.as_posix(), ensure_ascii=False)}")
    _say("  3. Register the hook that it needs: loopwatch install")


@contract.command()
def validate(
    file: FileArgument,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Check a contract. Exits 1 if it has errors."""
    enforced: list[str] = []
    declared: list[str] = []
    try:
        loaded = read(file)
        findings = rules.check(loaded)
    except NotAContractError as error:
        findings = error.findings
    errors = sum(finding.severity == ERROR for finding in findings)
    if not errors:
        enforced, declared = enforced_and_declared(loaded)
    passed = not (findings if strict else errors)
    if as_json:
        found = [finding._asdict() for finding in findings]
        report = {"format_version": 1, "file": str(file), "ok": passed, "findings": found}
        print_json(report | {"enforced": enforced, "declared": declared, "notice": _NOT_A_SANDBOX})
    else:
        _show_findings(findings)
        _say(f"{file}: {_count(errors, 'error')}, {_count(len(findings) - errors, 'warning')}.", "bold")
        if errors:
            _say("The hooks enforce no part of a contract that has errors.")
        else:
            _say(f"Enforced by the hooks: {', '.join(enforced) or 'nothing'}")
            _say(f"Only declared: {', '.join(declared) or 'nothing'}")
            _say(_NOT_A_SANDBOX, "dim")
    raise typer.Exit(0 if passed else 1)


@contract.command()
def score(file: FileArgument, as_json: JsonOption = False) -> None:
    """Show how many of the usual controls a contract declares, from 0 to 100."""
    coverage = by_category(_load(file))
    if as_json:
        categories = {name: category._asdict() for name, category in coverage.items()}
        print_json({"format_version": 1, "score": overall(coverage), "categories": categories, "notice": CAVEAT})
        return
    _say(f"Control coverage: {overall(coverage)} of 100", "bold")
    for name, category in coverage.items():
        points, remark = ("-", "not used") if category.score is None else (category.score, ", ".join(category.missing))
        _say(f"  {name:<10}{points:>4}  {remark}".rstrip())
    _say(CAVEAT, "dim")


@contract.command()
def diagram(file: FileArgument, as_json: JsonOption = False) -> None:
    """Print a contract's states as a Mermaid diagram."""
    text = mermaid(_load(file))
    if as_json:
        print_json({"format_version": 1, "mermaid": text})
    else:
        print(text)


@contract.command()
def schema() -> None:
    """Print the JSON Schema of a contract."""
    print_json(json_schema())


def _load(file: Path) -> Contract:
    try:
        return read(file)
    except NotAContractError as error:
        first = error.findings[0]
        raise UsageError(f"{file}: {first.path}: {first.message} {first.fix}") from None


def _say(line: str, style: str = "") -> None:
    console().print(printable(line), style=style, soft_wrap=True)


def _show_findings(findings: list[Finding]) -> None:
    for finding in findings[:_FINDINGS_SHOWN]:
        severity = (finding.severity, "bold red" if finding.severity == ERROR else "bold yellow")
        console().print(Text.assemble(severity, " ", (finding.code, "bold"), f" at {finding.path}"), soft_wrap=True)
        _say(f"  {finding.message}\n  Fix: {finding.fix}\n")
    if len(findings) > _FINDINGS_SHOWN:
        _say(f"… and {len(findings) - _FINDINGS_SHOWN:,} more, which --json lists.\n")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
