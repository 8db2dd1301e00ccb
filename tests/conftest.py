from pathlib import Path

import pytest
from django.conf import settings
from redis import Redis

from placement.host import redis_server
from placement.sandbox.cluster import Sandbox
from tests.support.yard import Yard


@pytest.fixture(scope="session")
def sandbox():
    with Sandbox(mutating_policies=True) as running:
        yield running


@pytest.fixture
def yard(sandbox):
    with Yard(sandbox) as own:
        yield own


@pytest.fixture(scope="session")
def redis():
    """A client of a real Redis at `settings.REDIS_URL`, for code that runs in the test process."""
    server = redis_server.start(Path(settings.REDIS_URL.removeprefix("unix://")))
    with Redis.from_url(settings.REDIS_URL) as client:
        yield client
    server.kill()
