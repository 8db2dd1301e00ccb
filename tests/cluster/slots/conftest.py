import pytest

from tests.support.slots import Slots


@pytest.fixture
def slots(stack, yard):
    own = Slots(stack, yard)
    yield own
    own.forget()
