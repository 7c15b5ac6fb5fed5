import os
import signal

import pytest
from hypothesis import settings

from tests.sandbox import Sandbox

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")

# A shell starts a background job with interrupts ignored, and every child of the tests would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

_PERSONAL_PREFIXES = ("LOOPWATCH_", "XDG_", "CLAUDE", "ANTHROPIC_", "OPENAI_", "CODEX_", "GEMINI_", "COPILOT_")


@pytest.fixture(autouse=True)
def sandbox(tmp_path_factory, monkeypatch):
    """Every test runs as a throwaway user, in its own process too."""
    box = Sandbox(tmp_path_factory.mktemp("user"))
    for name in [name for name in os.environ if name.startswith(_PERSONAL_PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(box.home))
    return box
