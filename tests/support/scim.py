"""An identity provider that pushes to a tenant, and the owner who sees what came of it."""

from ntf.directory.scim.mapping import ENTERPRISE
from tests.support.desk import ok

USER = "urn:ietf:params:scim:schemas:core:2.0:User"
GROUP = "urn:ietf:params:scim:schemas:core:2.0:Group"
PATCH = "urn:ietf:params:scim:api:messages:2.0:PatchOp"


def user(id, enterprise=None, **attributes):
    return {
        "schemas": [USER, ENTERPRISE],
        "userName": f"{id}@corp.example",
        "displayName": id.title(),
        "active": True,
        ENTERPRISE: {"employeeNumber": id, **(enterprise or {})},
    } | attributes


def op(op, path=None, *value):
    return {"op": op} | ({"path": path} if path else {}) | ({"value": value[0]} if value else {})


def refusal(response):
    body = response.json()
    assert body["status"] == str(response.status_code), body
    assert response.headers["content-type"] == "application/scim+json"
    return response.status_code, body.get("scimType")


def at_scim(client):
    client.base_url = "http://127.0.0.1/scim/v2"
    client.headers["Content-Type"] = "application/scim+json"
    return client


class Provider:
    def __init__(self, org, http, owner):
        self.org = org
        self.http = http
        self.owner = owner

    @classmethod
    async def of(cls, org):
        return cls(org, at_scim(await org.service("idp", ["directory"])), await org.person("omar"))

    async def add(self, id, enterprise=None, **attributes):
        return ok(await self.http.post("/Users", json=user(id, enterprise, **attributes)))["id"]

    async def group(self, name, *members, roles=()):
        body = {"schemas": [GROUP], "displayName": name, "members": [{"value": m} for m in members]}
        id = ok(await self.http.post("/Groups", json=body))["id"]
        if roles:
            ok(await self.map(id, *roles))
        return id

    async def map(self, group, *roles):
        roles = [{"role": role} if isinstance(role, str) else role for role in roles]
        return await self.owner.put(f"/scim/groups/{group}", json={"roles": roles})

    async def patch(self, id, *operations, at="Users"):
        body = {"schemas": [PATCH], "Operations": operations}
        return await self.http.patch(f"/{at}/{id}", json=body)

    async def find(self, filter, at="Users", **query):
        found = ok(await self.http.get(f"/{at}", params={"filter": filter, **query}))
        return [resource["id"] for resource in found["Resources"]]

    async def person(self, id):
        return ok(await self.owner.get(f"/people/{id}"))

    async def roles(self, id):
        return [role["role"] for role in (await self.person(id))["roles"]]

    async def pending(self):
        items = ok(await self.owner.get("/scim/pending"))["items"]
        return [tuple(item.values()) for item in items]
