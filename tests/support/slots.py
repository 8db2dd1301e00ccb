"""A test's own slot resource in a running Podyard."""

from tests.support.moving import Mover
from tests.support.waiting import until


class Slots(Mover):
    def __init__(self, stack, yard, role="admin", name="slot"):
        super().__init__(stack, role)
        self.yard = yard
        self.name = f"{yard.namespace}.example.com/{name}"
        self.path = stack.cluster_path

    def body(self, node, quantity, **more):
        named = {"node": node, "resource": self.name, "quantity": quantity}
        return {"kind": "set-resource", **named, **more}

    def many(self, counts):
        changes = [
            {"resource": self.name, "nodes": [node], "quantity": str(count)}
            for node, count in counts.items()
        ]
        return {"kind": "set-resources", "changes": changes}

    def set(self, counts):
        return self.run(self.many(counts))

    def policy(self, selector="", **fields):
        selector = ",".join(filter(None, (self.yard.selector, selector)))
        body = {"resource": self.name, "selector": selector, **fields}
        response = self.client.post(f"{self.path}/slot-policies", json=body)
        assert response.status_code == 201, response.text
        return response.json()

    def count(self, node, side="allocatable"):
        return self.yard.get_node(node)["status"][side].get(self.name)

    def reach(self, counts):
        def there():
            assert {node: self.count(node) for node in counts} == counts
            return True

        until(there)

    def by_hand(self, node, quantity):
        body = {"status": {"capacity": {self.name: quantity}}}
        self.yard.api.patch(f"/api/v1/nodes/{node}/status", body)

    def read(self, path, **query):
        response = self.client.get(f"{self.path}/{path}", params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def cell(self, node):
        rows = self.read("slots", node=node)["items"]
        return rows[0]["slots"].get(self.name, {}) if rows else {}

    def records(self, **query):
        admin = self.stack.client("admin")
        return admin.get("/api/v1/audit", params={"limit": 200, **query}).json()["items"]

    def forget(self):
        self.post({"kind": "adopt-resource", "resource": self.name, "adopted": False})


def facts(preview):
    return {each["rule"]: each["message"] for each in preview["facts"]}
