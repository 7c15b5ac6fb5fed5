"""JUnit's tests, as Maven and Gradle report them."""

from collections.abc import Iterator

from loopwatch.core.causes.cause import TEST, Cause
from loopwatch.core.causes.view import View


def _name(test: str) -> str:
    """`total(shop.CartTest)` and `shop.CartTest.total` are both `CartTest.total`."""
    method, _, owner = test.removesuffix("()").removesuffix(")").partition("(")
    qualified = f"{owner}.{method}" if "." in owner else method
    return ".".join(qualified.split(".")[-2:])


def _message(thrown: str) -> str:
    """The exception as Maven's summary gives it: an assertion's message alone, and other types without a package."""
    name, _, message = thrown.partition(": ")
    name = name.partition(" at ")[0].rpartition(".")[2].rstrip(":")
    if not message:
        return ""
    return message if name.startswith(("Assertion", "Comparison")) else f"{name}: {message}"


def read(view: View) -> Iterator[tuple[int, Cause]]:
    explained = set()
    for start, line in view.lines_with("<<< FAILURE!", "<<< ERROR!", " FAILED\n"):
        line = line.removeprefix("[ERROR] ")
        if "<<< " in line and not line.startswith("Tests run"):
            name = _name(line.partition(" ")[0])
        elif " > " in line and not line.startswith((">", " ")):
            owner, *_, method = line.removesuffix(" FAILED").split(" > ")
            name = f"{owner.rpartition('.')[2]}.{method.removesuffix('()')}"
        else:
            continue
        thrown = view.below(start)[:2]
        if thrown and not thrown[0].endswith(":"):
            del thrown[1:]
        explained.add(name)
        yield start, Cause(name, _message(" ".join(thrown)), TEST)
    for start, line in view.lines_with("\n[ERROR]   "):
        place, _, message = line.removeprefix("[ERROR]   ").partition(" ")
        name = place.partition(":")[0].partition(">")[0]
        if "." in name and name[0].isupper() and name not in explained:
            # An exception other than an assertion has its type shortened here, so it would read as another.
            is_assertion = message.startswith("expected")
            yield start, Cause(name, message if is_assertion else "", TEST)
