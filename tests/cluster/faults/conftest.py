import pytest

from tests.support.faults.rig import Rig


@pytest.fixture(scope="package")
def rig():
    """These tests break their cluster and their Podyard, so they do not use the session's."""
    with Rig() as running:
        yield running


@pytest.fixture
def stack(rig):
    """So that a failure shows this stack's log."""
    return rig.stack
