import pytest

from tests.clients.harness.claude_code import ClaudeCode


@pytest.fixture
def claude(sandbox):
    return ClaudeCode(sandbox)
