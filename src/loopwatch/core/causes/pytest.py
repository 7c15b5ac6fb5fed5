"""pytest, which names a failure in up to three places: its progress line, its section and the short summary."""

from collections.abc import Iterator

from loopwatch.core.causes.cause import EXCEPTION, TEST, Cause
from loopwatch.core.causes.view import GAP, MOST_CHARACTERS, View, file_name

_CHAINED = ("\nDuring handling of the above", "\nThe above exception was")  # The last exception is yet to come.
_PHASES = ("ERROR at setup of ", "ERROR at teardown of ")


def _name(node_id: str) -> str:
    """The name as a section's heading has it: `a.py::TestCart::test_total[1]` is `TestCart.test_total[1]`."""
    path, _, test = node_id.partition("::")
    test, bracket, parameters = test.partition("[")
    return test.replace("::", ".") + bracket + parameters if test else file_name(path)


def _listed(view: View) -> Iterator[tuple[int, Cause]]:
    for start, line in view.lines_with("FAILED", "\nERROR ", " ERROR "):
        if line.startswith("[gw"):
            line = line.rpartition("%] ")[2]
        outcome, _, rest = line.lstrip().partition(" ")
        if outcome in ("FAILED", "ERROR"):
            has_parameters = "[" in rest.partition(" - ")[0]
            node_id, dash, message = rest.partition("] - " if has_parameters else " - ")
            node_id += "]" if has_parameters and dash else ""
        else:
            node_id, message = line.partition(" FAILED" if " FAILED" in line else " ERROR")[0], ""
        path = node_id.partition("::")[0]
        if path.endswith(".py") and " " not in path and (outcome == "ERROR" or "::" in node_id):
            yield start, Cause(_name(node_id), message, TEST)


def _heading(line: str) -> str:
    """The test that a line such as `___ test_total ___` opens, or nothing."""
    name = line.strip("_")
    if not (line.endswith("_") and name.startswith(" ") and name.endswith(" ") and name.strip("_ ")):
        return ""
    name = name.strip().removeprefix(_PHASES[0]).removeprefix(_PHASES[1])
    if name.startswith("ERROR collecting "):
        return file_name(name.removeprefix("ERROR collecting "))
    return name if "test" in name.lower() and " " not in name.partition("[")[0] else ""


def _raised(text: str) -> str:
    """The exception that ends a section: the head of its last run of `E` lines."""
    text = text.partition("\n---")[0]  # Captured output follows.
    end = text.rfind("\nE   ")
    if end < 0 or any(words in text[end:] for words in _CHAINED):
        return ""
    while text.startswith("\nE ", previous := text.rfind("\n", 0, end)) or text.startswith("\nE\n", previous):
        end = previous
    lines = text[end + 1 :].split("\n", 12)[:12]
    headline, *rest = [line[1:MOST_CHARACTERS].strip() for line in lines if line.startswith("E")]
    if headline.startswith('File "'):  # A syntax error quotes the source first.
        return next((line for line in rest if "Error: " in line), "")
    # Where the headline hides the values, add the lines that give them at every verbosity.
    if headline.endswith(":"):
        values = " ".join(filter(None, rest))[:MOST_CHARACTERS]
    else:
        values = next((line for line in rest if " != " in line and "..." in headline), "")
    return f"{headline}\n{values}" if values else headline


def _is_headline(detail: str) -> bool:
    """Whether `E` lines with no heading above them start with the exception, and not in the middle of its message."""
    name = detail.partition("\n")[0].partition(":")[0].rpartition(".")[2]
    return detail.startswith("assert ") or (name.isidentifier() and name[0].isupper())


def read(view: View) -> Iterator[tuple[int, Cause]]:
    listed = list(_listed(view))
    marks = [(start, line) for start, line in view.lines_with("\n_", "\n" + GAP) if line == GAP or _heading(line)]
    details: dict[str, str] = {}
    nameless = []
    for start, end, line in view.sections([(0, ""), *marks]):
        name, detail = _heading(line), _raised(view.text[start:end])
        if name:
            yield start, Cause(name, detail, TEST)
            if detail:
                details[name] = detail
        elif _is_headline(detail):
            nameless.append((start, detail))
    # A view that starts inside a section shows the last of the listed tests that have no section of their own.
    unexplained = [cause for _, cause in listed if cause.subject not in details]
    for start, detail in nameless:
        owners = [cause for cause in unexplained if detail.startswith(cause.detail.removesuffix("..."))]
        if owners:
            yield start, owners[-1]._replace(detail=detail)
        elif not listed and not details:
            yield start, Cause("", detail, EXCEPTION)
    for start, cause in listed:
        yield start, cause._replace(detail=details.get(cause.subject, cause.detail))
