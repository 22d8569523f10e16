"""Faults planted in a finished run, to show that each check can fail."""

from dataclasses import replace


async def lose_a_decision(checker):
    checker.query("""
        SET session_replication_role = replica;  -- the timeline refuses deletes
        DELETE FROM ntf.timeline
        WHERE ctid = (SELECT ctid FROM ntf.timeline WHERE kind = 'APPROVED' AND NOT auto LIMIT 1)
    """)


async def reopen_a_request(checker):
    checker.query("UPDATE ntf.instances SET status = 'RUNNING' WHERE subject = 'chaos-00000'")


async def call_a_handler_under_a_new_id(checker):
    next(iter(checker.module.calls.values())).append("another id")


async def double_an_inbox_item(checker):
    checker.query("""
        CREATE TEMP TABLE twin AS
            SELECT * FROM ntf.notices WHERE type = 'ntf.request_decided' LIMIT 1;
        UPDATE twin SET id = gen_random_uuid();
        INSERT INTO ntf.notices SELECT * FROM twin
    """)


async def lose_an_email(checker):
    request = checker.requests[0]
    copies = list(checker.mailboxes.mail[request.tenant, request.subject, request.requester])
    await checker.mailboxes.http.request("DELETE", "/messages", json={"IDs": copies})


async def alter_a_webhook(checker):
    posts = checker.receiver.requests
    first = posts[0].body
    posts[:] = [replace(post, body=first + b" ") if post.body == first else post for post in posts]


PLANTED = {
    "decisions": lose_a_decision,
    "stranded": reopen_a_request,
    "handlers": call_a_handler_under_a_new_id,
    "inbox": double_an_inbox_item,
    "e-mails": lose_an_email,
    "webhooks": alter_a_webhook,
}
