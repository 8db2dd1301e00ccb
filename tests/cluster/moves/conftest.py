import pytest

from tests.support.moving import Mover


@pytest.fixture
def mover(stack):
    return Mover(stack)
