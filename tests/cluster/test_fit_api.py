"""The fit route, from the API server through the watcher."""

import pytest

from placement.sandbox import manifests
from tests.support.records import apart_from, term
from tests.support.waiting import until
from tests.support.yard import Yard

SLOT = "example.com/slot"


def url(stack, yard, pod):
    return f"{stack.cluster_path}/pods/{yard.namespace}/{pod}/fit"


def by_node(report):
    return {each["name"]: each for each in report["nodes"]}


def messages(items):
    return [each["message"] for each in items]


def fit(client, path, **params):
    answer = client.get(path, params=params)
    assert answer.status_code == 200, answer.text
    return answer.json()


def test_a_running_pod_gets_every_nodes_verdict(stack, yard):
    home, near, full, tight = (yard.node(zone=zone) for zone in "aabc")
    yard.pod("big", node=full, memory="116Gi")
    yard.pod("large", node=tight, memory="100Gi")
    yard.deployment(
        "web", on={home: 1}, memory="20Gi", affinity=apart_from(term("web", manifests.ZONE))
    )
    [pod] = yard.pods("web")
    client, path = stack.client("viewer"), url(stack, yard, pod["metadata"]["name"])

    def check():
        report = fit(client, path)
        nodes = by_node(report)
        assert (report["uid"], report["node"]) == (pod["metadata"]["uid"], home)
        assert (report["movable"], report["reasons"], report["summary"]) == (True, [], None)
        assert (nodes[full]["verdict"], nodes[full]["reasons"]) == (
            "blocked",
            [{"rule": "resources", "message": "needs 20 GiB of memory, and 12 GiB is free"}],
        )
        assert messages(nodes[tight]["advice"]) == [
            "memory would reach 94% of capacity, past the alarm line"
        ]
        assert [(nodes[n]["rank"], nodes[n]["stop_first"]) for n in (near, tight)] == [
            (1, True),
            (2, False),
        ]
        return True

    until(check)
    [only] = fit(client, path, node=tight, target=95, alarm=99)["nodes"]
    assert messages(only["advice"]) == ["memory would reach 94% of capacity"]


def test_a_pending_pod_of_any_scheduler_is_told_the_smallest_change(stack, yard):
    node = yard.node(resources={SLOT: "1"})
    yard.pod("first", node=node, resources={SLOT: "1"})
    yard.pod("second", wait=False, resources={SLOT: "1"}, schedulerName="custom")
    report = until(lambda: fit(stack.client("viewer"), url(stack, yard, "second")))
    assert report["node"] is None
    assert f"too little {SLOT}" in report["summary"]
    assert report["remedies"][0] == {"node": node, "message": f"one more {SLOT} on {node}"}
    assert [each["rule"] for each in report["notes"]] == ["other-scheduler"]


def test_a_daemon_sets_pod_says_why_it_cannot_move(stack, yard):
    yard.node()
    yard.daemon_set("agent")
    name = yard.pods("agent")[0]["metadata"]["name"]
    report = until(lambda: fit(stack.client("viewer"), url(stack, yard, name)))
    assert (report["movable"], report["reasons"][0]["rule"]) == (False, "daemon-set")


def test_a_viewer_of_one_namespace_learns_no_name_from_another(stack, sandbox, yard):
    node, port = yard.node(), {"ports": [{"containerPort": 80, "hostPort": 80}]}
    with Yard(sandbox) as other:
        other.pod("payroll", node=node, container=port)
        yard.pod("web", wait=False, container=port)
        path, scoped = url(stack, yard, "web"), stack.client("viewer", namespaces=[yard.namespace])
        whole = until(lambda: fit(stack.client("viewer"), path))
        assert messages(by_node(whole)[node]["reasons"]) == [
            f"host port 80/TCP is taken by pod {other.namespace}/payroll"
        ]
        limited = fit(scoped, path)
        assert messages(by_node(limited)[node]["reasons"]) == [
            "host port 80/TCP is taken by a pod of another namespace"
        ]
        assert "payroll" not in str(limited)
        assert other.namespace not in str(limited)
        assert scoped.get(url(stack, other, "payroll")).status_code == 403


@pytest.mark.parametrize(
    ("pod", "params", "status"),
    [
        ("gone", {}, 404),
        ("web", {"node": "nowhere"}, 404),
        ("web", {"alarm": "0"}, 422),
        ("web", {"target": "nan"}, 422),
        ("web", {"target": "most"}, 422),
    ],
)
def test_bad_input(stack, yard, pod, params, status):
    yard.pod("web", wait=False)
    client = stack.client("viewer")
    until(lambda: fit(client, url(stack, yard, "web")))
    assert client.get(url(stack, yard, pod), params=params).status_code == status
