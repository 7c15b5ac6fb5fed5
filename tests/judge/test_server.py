import socket

import pytest

from loopwatch.judge.server import Server
from loopwatch.judge.verdict import JudgeError
from loopwatch.storage.prices import Tokens
from tests.judge.model import answers, hangs_up, says, stalls, trickles, verdict

KEY = "an ordinary phrase"


def ask(url, seconds=30, environ=None):
    return Server(url, "small", "MY_KEY", {"MY_KEY": f"{KEY}\n"} if environ is None else environ).ask("Stuck?", seconds)


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_the_question_goes_to_chat_completions_with_the_key(model, ending):
    response = ask(model.url.removesuffix("/v1") + ending)
    assert (response.text, response.tokens) == (verdict(), Tokens(input=1000, output=100))
    (request,) = model.requests
    assert (request.path, request.headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert (request.body["model"], model.questions) == ("small", ["Stuck?"])
    assert "tools" not in request.body


def test_a_server_that_refuses_the_optional_parameters_is_asked_without_them(model):
    model.behave = lambda request: (answers(400, "no") if len(request.body) > 2 else says("yes"))(request)
    assert ask(model.url).text == "yes"
    assert [len(request.body) > 2 for request in model.requests] == [True, False]


@pytest.mark.parametrize(
    ("behave", "cause"),
    [
        (answers(429, '{"error": {"message": "Slow down"}}'), "HTTP 429: Slow down"),
        (answers(401, f"Bad key: {KEY}"), r"HTTP 401: Bad key: \[masked\]"),
        (answers(400, ""), "HTTP 400"),
        (answers(500, b"\xff\x1b[2J"), "HTTP 500"),
        (answers(302, "", Location="/elsewhere"), "HTTP 302"),
        (answers(200, "<html>Sign in</html>"), "not a chat completion"),
        (answers(200, '{"choices": []}'), "not a chat completion"),
        (answers(200, '{"choices": [{"message": {"content": 5}}]}'), "not a chat completion"),
        (answers(200, "[" * 3_000_000), "not a chat completion"),
        (hangs_up, "could not be reached"),
    ],
)
def test_each_failure_has_a_short_cause(model, behave, cause):
    model.behave = behave
    with pytest.raises(JudgeError, match=cause) as raised:
        ask(model.url)
    assert str(raised.value).isprintable()
    assert len(str(raised.value)) < 160
    assert {request.path for request in model.requests} == {"/v1/chat/completions"}


@pytest.mark.parametrize("behave", [stalls, trickles])
def test_the_timeout_covers_the_whole_answer(model, behave):
    model.behave = behave
    with pytest.raises(JudgeError, match=r"no answer in 0\.2 seconds"):
        ask(model.url, 0.2)


def test_a_server_that_is_down():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(JudgeError, match="could not be reached"):
            ask(f"http://127.0.0.1:{unused.getsockname()[1]}")


@pytest.mark.parametrize(("environ", "cause"), [({}, "MY_KEY.* is not set"), ({"MY_KEY": "a\nb"}, "characters")])
def test_nothing_is_sent_without_a_usable_key(model, environ, cause):
    with pytest.raises(JudgeError, match=cause):
        ask(model.url, environ=environ)
    assert not model.requests


@pytest.mark.parametrize(
    "url", ["localhost:8080", "file:///tmp/a", "http://", "http://[", "http://a:b", "http://u:p@a"]
)
def test_what_is_no_address_is_refused(url):
    with pytest.raises(JudgeError, match=r"judge\.url"):
        Server(url, "small", "", {})
