import pytest

from placement.cluster.quantities import QuantityError, amount, describe, is_extended, parse, phrase


@pytest.mark.parametrize(
    ("resource", "text", "expected"),
    [
        ("cpu", "0.5", 500),
        ("cpu", "250000000n", 250),
        ("cpu", "1500u", 2),
        ("cpu", ".1", 100),
        ("cpu", "+2.", 2000),
        ("memory", "0.5Gi", 536870912),
        ("memory", "107374182400m", 107374183),
        ("memory", "9007199254740993", 2**53 + 1),
        ("memory", "1Ei", 2**60),
        ("pods", "1k", 1000),
        ("pods", "1e3", 1000),
        ("pods", "1E3", 1000),
        ("pods", "1E", 10**18),
        ("example.com/slot", "5000m", 5),
        ("example.com/slot", " 5 ", 5),
    ],
)
def test_amounts_are_exact_and_round_up(resource, text, expected):
    assert amount(resource, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "NaN",
        "Infinity",
        "1_000",
        "1K",
        "1,5",
        "",
        "Gi",
        "1 Gi",
        "1GiB",
        "1ki",
        "1e",
        "1e3Gi",
        "1.2.3",
        "٣",
    ],
    ids=lambda text: text[:12],
)
def test_what_kubernetes_refuses_is_refused_with_the_form_wanted(text):
    with pytest.raises(QuantityError, match="250m, 1k or 20Gi"):
        amount("memory", text)


@pytest.mark.parametrize("text", ["1e102", "1e999999999", "9" * 5000], ids=lambda text: text[:12])
def test_a_vast_quantity_is_clamped_from_the_cluster_and_refused_from_a_user(text):
    assert (amount("memory", text), amount("memory", f"-{text}")) == (2**63 - 1, 1 - 2**63)
    with pytest.raises(QuantityError):
        parse(text)


@pytest.mark.parametrize(
    ("resource", "value", "bare", "whole"),
    [
        ("cpu", 250, "250m CPU", "250m CPU"),
        ("cpu", 1000, "1 CPU", "1 CPU"),
        ("cpu", 10_000, "10 CPUs", "10 CPUs"),
        ("memory", 20 * 2**30, "20 GiB", "20 GiB of memory"),
        ("memory", 1536 * 2**20, "1.5 GiB", "1.5 GiB of memory"),
        ("hugepages-2Mi", 0, "0 B", "0 B of hugepages-2Mi"),
        ("example.com/slot", 5, "5", "5 example.com/slot"),
    ],
)
def test_amounts_in_words(resource, value, bare, whole):
    assert (describe(resource, value), phrase(resource, value)) == (bare, whole)


def test_only_names_outside_kubernetes_own_are_extended():
    names = [
        "cpu",
        "hugepages-2Mi",
        "kubernetes.io/x",
        "a.kubernetes.io/x",
        "requests.a.com/x",
        "a.com/x",
    ]
    assert list(filter(is_extended, names)) == ["a.com/x"]
