"""Runs the judge against a real local server with a very small model: `make test-judge-model`.

It checks the protocol, and that whatever such a model says ends as a short warning or a clear message. It says
nothing of accuracy. It needs `llama-server` on PATH, and downloads the model (270 MB) from Hugging Face.
"""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks import small_model
from loopwatch.install.judge_check import plain_loop
from loopwatch.judge import server
from loopwatch.judge.question import question_about
from loopwatch.judge.verdict import JudgeError, parse
from tests.judge.runs import FIRST_DUE, entries, probes
from tests.sandbox import Sandbox

START_SECONDS = 120
QUESTION_SECONDS = 300


@contextmanager
def serving(program, model):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "--model", model, "--host", "127.0.0.1", "--port", str(port), "--threads", "1"]
    command += ["--ctx-size", "4096", "--parallel", "1", "--n-predict", "200"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_for(f"http://127.0.0.1:{port}/health")
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


def wait_for(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(START_SECONDS):
        with suppress(OSError), opener.open(url, timeout=1):
            return
        time.sleep(1)
    sys.exit("llama-server did not start")


def through_the_commands(sandbox, url):
    """llama.cpp holds the model to the answer's schema, so each question gets a verdict."""
    config = sandbox.home / ".config/loopwatch/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(f"[judge]\ntimeout_seconds = {QUESTION_SECONDS}\nthreshold = 1\n")
    sandbox.json("install", "--client", "claude-code", "--judge-url", url, "--judge-model", "smollm2")
    (check,) = [check for check in sandbox.json("doctor")["checks"] if "judge" in check["message"]]
    print(f"doctor: {check['level']}: {check['message']}")
    assert "scored a plain loop" in check["message"]

    steps = [{"type": "call", "tool": c.tool, "input": c.input, "output": c.output} for c in probes(FIRST_DUE + 1)]
    (sandbox.project / "healthy.jsonl").write_text(json.dumps({"id": "healthy", "steps": steps}))
    done = sandbox.run("replay", "healthy.jsonl", "--judge")
    print(done.stderr + done.stdout)
    assert done.returncode == 0
    assert "the judge answered 1 question" in done.stderr


def without_a_schema(url):
    """As with a server that takes no `response_format`: the model says what it likes."""
    backend = server.Server(url, "smollm2", "", {})
    backend.optional_parameters = {}
    answer = backend.ask(question_about(entries(*plain_loop())), QUESTION_SECONDS)
    try:
        print(f"Without a schema, accepted: {parse(answer.text)}")
    except JudgeError as error:
        print(f"Without a schema, refused: {error}")


def main():
    if not (program := shutil.which("llama-server")):
        sys.exit("llama-server is not on PATH. Install llama.cpp, for example from conda-forge or Homebrew.")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.gguf")
        small_model.write(model)
        with serving(program, model) as url:
            through_the_commands(Sandbox(Path(folder, "user")), url)
            without_a_schema(url)


if __name__ == "__main__":
    main()
