import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from placement.cluster.selectors import Selector, SelectorError

LABELS = {"pool": "big", "example.com/cores": "16", "empty": ""}


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("", True),
        ("pool=big", True),
        (" pool == big , empty= ", True),
        ("pool=Big", False),
        ("pool!=big", False),
        ("absent!=x", True),
        ("pool in (small, big)", True),
        ("pool notin(big)", False),
        ("absent notin (x)", True),
        ("empty in ()", True),
        ("empty", True),
        ("!pool", False),
        ("pool,!absent", True),
        ("example.com/cores>8", True),
        ("example.com/cores<16", False),
        ("pool>1", False),
    ],
)
def test_kubectl_syntax(text, matches):
    selector = Selector.parse(text)
    assert selector.matches(LABELS) is matches
    assert Selector.parse(str(selector)) == selector


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("pool=big,", "at its end"),
        ("=big", "Cannot read"),
        ("pool big", "Cannot read"),
        ("pool in (big", "Cannot read"),
        ("a=b=c", "Cannot read"),
        ("!pool=big", "Cannot read"),
        ("Example.com/a=b", "not a label key"),
        ("/a", "not a label key"),
        ("pool=-big", "not a label value"),
        ("pool=" + "x" * 64, "not a label value"),
        ("cores>many", "whole number"),
        ("a," * 3000, "at most 4096"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_selector_says_what_is_wrong(text, complaint):
    with pytest.raises(SelectorError, match=complaint):
        Selector.parse(text)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*"ab1 ,=!()<>/.\n", " in ", " notin "])).map("".join))
def test_any_text_is_refused_or_reads_back_the_same(text):
    try:
        selector = Selector.parse(text)
    except SelectorError:
        return
    assert Selector.parse(str(selector)) == selector


def test_a_null_selector_selects_nothing_and_an_empty_one_everything():
    assert not Selector.from_object(None).matches({})
    assert Selector.from_object({}).matches(LABELS)
