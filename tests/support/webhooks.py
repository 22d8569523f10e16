from ntf.outbox.entries import EVENT, enqueue


async def subscribe(org, url, *event_types):
    body = {"url": url, "event_types": list(event_types or ["leave.*"])}
    response = await (await org.person("omar")).post("/webhooks", json=body)
    assert response.status_code == 201, response.text
    return response.json()


async def publish(org, count=1, type="leave.approved", **data):
    async with org.tx() as tx:
        events = [{"type": type, "data": {"n": n, **data}} for n in range(count)]
        return await enqueue(tx, EVENT, *events, service="leave")
