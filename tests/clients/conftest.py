import pytest

from tests.clients.harness.claude_code import ClaudeCode
from tests.clients.harness.codex import Codex
from tests.clients.harness.copilot import Copilot
from tests.clients.harness.gemini import Gemini
from tests.clients.harness.project import Project


@pytest.fixture(params=[ClaudeCode, Codex, Gemini, Copilot], ids=lambda kind: kind.name)
def client(request, sandbox):
    return request.param(sandbox)


@pytest.fixture
def claude(sandbox):
    return ClaudeCode(sandbox)


@pytest.fixture
def codex(sandbox):
    return Codex(sandbox)


@pytest.fixture
def gemini(sandbox):
    return Gemini(sandbox)


@pytest.fixture
def copilot(sandbox):
    return Copilot(sandbox)


@pytest.fixture
def project(sandbox):
    return Project(sandbox)
