from tests.console.support import mail_to, text_of
from tests.console.tabs import Tab
from tests.console.test_sign_in import ask
from tests.support.desk import MANAGER, ok


async def test_a_person_chooses_their_language_and_zone_and_is_written_to_in_it(surf, org, stack):
    tab = await Tab.open(await surf("max"), "/console/profile", "locale")
    saved = await tab.save({"locale": "hi", "timezone": "Asia/Tokyo"})
    assert "आपकी प्रोफ़ाइल सहेज ली गई" in text_of(saved)
    stored = ok(await (await org.person("ada")).get("/people/max"))
    assert (stored["locale"], stored["timezone"]) == ("hi", "Asia/Tokyo")

    await ask(await surf(), org, org.email("max"))
    (mail,) = await mail_to(stack, org.email("max"))
    assert "साइन इन" in mail["Subject"]
    assert '<html lang="hi">' in mail["HTML"]


async def test_a_locale_that_is_not_on_the_list_outlives_a_change_of_zone(surf, org):
    ok(await (await org.person("ada")).put("/people/max", json={"locale": "ta_IN"}))
    tab = await Tab.open(await surf("max"), "/console/profile", "locale")
    await tab.save({"timezone": "UTC"})
    assert (tab["locale"], tab["timezone"]) == ("ta_IN", "UTC")


async def test_a_profile_gives_no_way_to_change_the_rest_of_ones_record(org):
    max_ = await org.person("max")
    assert (await max_.patch("/profile", json={"manager_id": "eve"})).status_code == 422
    assert ok(await max_.patch("/profile", json={"locale": "en-GB"}))["locale"] == "en_GB"
    assert (await (await org.service()).patch("/profile", json={})).status_code == 403


async def test_routing_reasons_are_in_the_readers_language_and_english_in_the_api(surf, desk):
    nobody = {"resolver": "ROLE_IN_SCOPE", "resolver_args": {"role": "finance_admin"}}
    await desk.chain(MANAGER | {"condition": "days > 5"}, nobody | {"use_fallback": False})
    for holder in ("fay", "finn"):
        ok(await desk.call("omar", "PUT", f"/people/{holder}", {"roles": []}))
    ok(await desk.call("eve", "PATCH", "/profile", {"locale": "hi"}))
    request = await desk.start()
    assert request["blocked_reason"].startswith("Nobody is eligible as")

    page = text_of(await (await surf("eve")).get(f"/console/requests/{request['id']}"))
    assert page.count("वित्त एडमिन के रूप में कोई पात्र नहीं है") >= 2  # At the top, and in the timeline.
    assert not [word for word in ("Nobody", "finance_admin", "`", "days >") if word in page]
