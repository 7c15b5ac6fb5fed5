import pytest

from tests.runtime.payloads import Session


@pytest.fixture
def session(sandbox):
    return Session(sandbox)
