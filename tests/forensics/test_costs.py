import pytest

from benchmarks.invented_logs import Log
from loopwatch.forensics.reports import Cost
from loopwatch.forensics.wording import dollars_or_why

PRICES = "[model-a]\ninput = 100\ncached_input = 10\noutput = 1000\n"
# A response has 10 tokens of input, 940 of cached input and 50 of output.
RESPONSE = (10 * 100 + 940 * 10 + 50 * 1000) / 1e6


@pytest.fixture
def prices(sandbox):
    (sandbox.home / ".config/loopwatch").mkdir(parents=True)
    path = sandbox.home / ".config/loopwatch/prices.toml"
    path.write_text(PRICES)
    return path


def test_cached_input_is_priced_as_such_and_a_response_once(sandbox, tmp_path, prices):
    with Log(tmp_path) as log:
        log.prompt()
        log.call("Bash", {"command": "ls"}, "a.py", words=[{"type": "text", "text": "Two rows of one response."}])
        log.fail(4)
    report = sandbox.json("scan", log.path)
    (session,), (model,) = report["sessions"], report["models"]
    assert session["total"]["cost_usd"] == model["total"]["cost_usd"] == pytest.approx(5 * RESPONSE)
    assert session["loops"][0]["cost"]["cost_usd"] == session["in_loops"]["cost_usd"] == pytest.approx(4 * RESPONSE)
    shown = sandbox.run("scan", log.path).stdout
    assert "an estimated $0.30" in shown and "4.0k tokens, $0.24" in shown


def test_an_unknown_price_is_never_zero_and_a_listed_one_is_found(sandbox, tmp_path):
    for model in ("no-such-model", "claude-sonnet-4-5-20250929"):
        with Log(tmp_path, model, model=model) as log:
            log.tokens = 100_060
            log.fail(3)
    shown = sandbox.run("scan", tmp_path).stdout
    costs = {model["model"]: model["in_loops"] for model in sandbox.json("scan", tmp_path)["models"]}
    assert (costs["no-such-model"]["cost_usd"], costs["no-such-model"]["unpriced_tokens"]) == (None, 300_180)
    assert costs[log.model]["cost_usd"] == pytest.approx(3 * (10 * 3 + 100_000 * 0.3 + 50 * 15) / 1e6)
    assert "$0.09+" in shown and "leave out no-such-model" in " ".join(shown.split())


def test_a_mistake_in_the_price_file_is_reported(sandbox, prices):
    prices.write_text("[model-a]\ninput = 'cheap'")
    assert "prices.toml" in sandbox.run("scan").stderr


@pytest.mark.parametrize(
    ("cost", "shown"),
    [
        (Cost(tokens=9, cost_usd=1234.5), "$1,234.50"),
        (Cost(tokens=9, cost_usd=0.001), "<$0.01"),
        (Cost(tokens=9, cost_usd=0), "$0.00"),
        (Cost(tokens=9, cost_usd=2, unpriced_tokens=1), "$2.00+"),
        (Cost(tokens=9, unpriced_tokens=9), "unknown"),
        (Cost(calls=3), "-"),
    ],
)
def test_how_dollars_are_shown(cost, shown):
    assert dollars_or_why(cost) == shown
