from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest

from ntf.channels.provider import Channel
from ntf.errors import Invalid
from ntf.notices.centre import preferences
from ntf.notices.models import Preferences
from ntf.notices.sending import rechecks
from tests.support.notices import channels, codes

EVERYWHERE = {"supported": ["EMAIL", "PUSH"]}
# Two in the morning in Kolkata, some day soon.
NIGHT = (datetime.now(UTC) + timedelta(days=1)).replace(hour=20, minute=30, second=0, microsecond=0)


async def test_turning_off_email_and_push_leaves_in_app_and_names_the_preference(desk):
    await desk.declare(channels=EVERYWHERE)
    await desk.prefer(types={desk.type: {"EMAIL": False, "PUSH": False}})
    id = (await desk.send())["notices"][0]["id"]

    why = (await (await desk.org.person("eve")).get(f"/notifications/{id}/explanation")).json()

    assert [(c["channel"], c["status"], "preference" in c["detail"]) for c in why["channels"]] == [
        ("IN_APP", "SENT", False),
        ("EMAIL", "SKIPPED", True),
        ("PUSH", "SKIPPED", True),
    ]
    assert [row.status for row in await desk.deliveries()] == ["SKIPPED"]


async def test_a_notice_that_no_wanted_channel_can_carry_is_shown_in_app(desk):
    await desk.prefer(channels={"IN_APP": False})
    await desk.change_person("eve", email=None)
    await desk.send()
    assert (await (await desk.org.person("eve")).get("/notifications")).json()["unread_count"] == 1


async def test_the_narrowest_preference_wins(desk):
    chosen = {"channels": {"EMAIL": False}}
    await desk.prefer(**chosen)
    assert channels(await desk.send())["EMAIL"] == ("SKIPPED", "channel_preference")
    chosen["categories"] = {"STATUS": {"EMAIL": True}}
    await desk.prefer(**chosen)
    assert channels(await desk.send())["EMAIL"] == ("PENDING", "category_preference")
    await desk.prefer(**chosen, types={desk.type: {"EMAIL": False}})
    assert channels(await desk.send())["EMAIL"] == ("SKIPPED", "type_preference")


async def test_a_mandatory_type_ignores_opt_outs_and_cannot_be_disabled(desk, admin):
    await desk.declare(preference_mode="MANDATORY", channels={"default": []})
    await desk.prefer(channels={"EMAIL": False, "IN_APP": False})

    sent = await desk.send()

    assert channels(sent) == {"IN_APP": ("SENT", "mandatory"), "EMAIL": ("PENDING", "mandatory")}
    assert (await admin.post(f"/notice-types/{desk.type}/disable")).status_code == 409
    rows = (await admin.get("/preferences/types")).json()["items"]
    assert next(row for row in rows if row["key"] == desk.type)["channels"]["EMAIL"]["locked"]


async def test_a_tenant_disables_an_optional_type_and_enables_it_again(desk, admin):
    await admin.post(f"/notice-types/{desk.type}/disable")
    refused = await desk.send()
    assert (refused["outcome"], codes(refused)) == ("DISABLED", ["type_disabled"])
    await admin.post(f"/notice-types/{desk.type}/enable")
    assert (await desk.send())["outcome"] == "ACCEPTED"


async def test_a_channel_that_cannot_be_used_says_why(desk):
    await desk.declare(channels={"supported": ["EMAIL", "PUSH", "SMS"]})
    await desk.change_person("eve", email=None)
    reasons = {channel: reason for channel, (_, reason) in channels(await desk.send()).items()}
    assert reasons == {
        "IN_APP": "default",
        "EMAIL": "no_address",
        "PUSH": "channel_not_set_up",
        "SMS": "channel_disabled",
    }


@pytest.mark.parametrize(
    ("severity", "own", "hours_held"),
    [
        ("INFO", None, 6),
        ("INFO", {"start": "01:00", "end": "03:00"}, 1),
        ("INFO", "OFF", None),
        ("URGENT", None, None),
    ],
)
async def test_quiet_hours_hold_push_and_never_email(desk, severity, own, hours_held):
    await desk.declare(channels=EVERYWHERE, severity=severity)
    await desk.give_a_device("eve")
    await desk.change_person("eve", timezone="Asia/Kolkata")
    await desk.prefer(quiet_hours=own)
    await desk.submit()
    await desk.relay(now=NIGHT)

    [push], [email] = await desk.deliveries("PUSH"), await desk.deliveries()
    assert (push.status, push.not_before) == ("PENDING", NIGHT + timedelta(hours=hours_held or 0))
    assert email.not_before == NIGHT


async def test_a_digest_holds_email_unless_it_is_urgent_or_would_expire(desk):
    await desk.configure({"timezone": "Asia/Kolkata", "digest.email": "DAILY"})
    await desk.prefer("max", digest="OFF")
    await desk.prefer("pia", digest_hour=4)
    await desk.submit(["eve", "max", "pia"])
    await desk.submit(expires_at=(NIGHT + timedelta(hours=1)).isoformat())
    await desk.declare(severity="URGENT")
    await desk.submit()
    await desk.relay(now=NIGHT)

    held = [
        (row.digest, (row.not_before - NIGHT).seconds / 3600) for row in await desk.deliveries()
    ]
    assert held == [(True, 7), (False, 0), (True, 2), (False, 0), (False, 0)]


async def test_what_changed_while_a_send_waited_stops_it(desk, admin, system):
    sent = await desk.send(["eve", "max", "pia"], repeat_key="may")
    sends = [(UUID(notice["id"]), Channel.EMAIL) for notice in sent["notices"]]

    async def objections(now=None):
        async with desk.org.tx(now) as tx:
            found = await rechecks.objections(tx, sends)
        return [found.get(send) for send in sends]

    async with desk.org.tx() as tx:
        await preferences.opt_out(tx, "eve", desk.type, Channel.EMAIL)
    await desk.change_person("max", status="INACTIVE")
    assert await objections() == ["type_preference", "person_not_active", None]
    assert await objections(datetime.now(UTC) + timedelta(days=8)) == ["expired"] * 3
    await system.module.post(f"/notice-types/{desk.type}/retire")
    assert await objections() == ["type_retired"] * 3
    await desk.cancel("may")
    assert await objections() == ["cancelled"] * 3


async def test_a_notice_kept_out_of_the_centre_appears_there_as_a_fallback(desk):
    await desk.prefer(channels={"IN_APP": False})
    sent = await desk.send()
    assert await desk.titles() == []
    async with desk.org.tx() as tx:
        await rechecks.show_in_app(tx, [UUID(sent["notices"][0]["id"])])
    assert (await desk.centre())["unread_count"] == 1
    assert channels(await desk.history(sent["id"]))["IN_APP"] == ("SENT", "fallback")


async def test_preferences_read_back_as_saved_and_refuse_an_unknown_type(desk):
    eve = await desk.org.person("eve")
    await desk.prefer(digest="DAILY", quiet_hours={"start": "22:00", "end": "07:00"})
    saved = (await eve.get("/preferences")).json()
    assert (saved["digest"], saved["quiet_hours"]["end"]) == ("DAILY", "07:00:00")
    assert (await eve.put("/preferences", json=saved)).json() == saved

    refused = await eve.put("/preferences", json={"types": {"ntf.task_remindr": {"EMAIL": False}}})
    assert refused.status_code == 422
    assert "did you mean 'ntf.task_reminder'" in refused.json()["detail"]


@pytest.mark.parametrize(
    ("hours", "field"), [({"start": "25:00"}, "quiet_hours.start"), (False, "quiet_hours")]
)
def test_mistaken_quiet_hours_name_their_field_once(hours, field):
    with pytest.raises(Invalid) as refusal:
        Preferences.parse({"quiet_hours": hours})
    assert [error["field"] for error in refusal.value.details["errors"]] == [field]
