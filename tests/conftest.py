from pathlib import Path

import pytest
from django.conf import settings
from redis import Redis

from placement.host import redis_server
from placement.kube import installation
from placement.sandbox.cluster import Sandbox
from tests.support.stack import Stack
from tests.support.yard import Yard


@pytest.fixture(scope="session")
def sandbox():
    """Kubernetes 1.34 with the hold policy. A test that removes it needs a Sandbox of its own."""
    with Sandbox(mutating_policies=True, prepare=lambda p: installation.install(p.api)) as running:
        yield running


@pytest.fixture(scope="session")
def stack(sandbox):
    with Stack(sandbox) as running:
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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (running := getattr(item, "funcargs", {}).get("stack")):
        lines = [line for line in running.log().splitlines() if not line.startswith('{"audit"')]
        report.sections.append(("The end of the stack's log", "\n".join(lines[-40:])))
    return report
