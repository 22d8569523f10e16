"""Applying wording and subscriptions."""

from collections import defaultdict

from ntf.as_code.documents import NOTICES, SUBSCRIPTIONS, NoticeFile, Removal, SubscriptionEntry
from ntf.as_code.exporting import of_subscription, of_wording, own_subscriptions
from ntf.as_code.runs import Run
from ntf.directory.spelling.known import unheld_roles
from ntf.errors import Invalid
from ntf.notices.intake import subscriptions
from ntf.notices.intake.subscriptions import NewSubscription, Subscription
from ntf.notices.types import catalog, overrides
from ntf.outbox.event_types import unknown_events


async def apply_notice(run: Run, key: str, file: NoticeFile) -> None:
    tx, caller, name = run.tx, run.caller, f"{NOTICES}/{key}"
    with run.at(name):
        entry = await catalog.find(tx, key)
    if file.enabled not in (None, entry.enabled):
        with run.at(name, "enabled"):
            await catalog.set_enabled(tx, caller, key, not entry.enabled)
    for locale, wanted in file.wording.items():
        present = entry.overrides.get(locale)
        with run.at(name, f"wording.{locale}"):
            if isinstance(wanted, Removal):
                if present:
                    await overrides.delete_override(tx, caller, key, locale)
            elif not present or of_wording(present) != of_wording(wanted):
                override = overrides.Override(type=key, locale=locale, **dict(wanted))
                await overrides.put_override(tx, caller, override)
    run.leave(name, (f"wording.{one}" for one in entry.overrides if one not in file.wording))


async def apply_subscriptions(run: Run, entries: list[SubscriptionEntry]) -> None:
    """A subscription has no key. One that was edited is known by its event and its notice type."""
    tx, caller = run.tx, run.caller
    unmatched: defaultdict[str, list[Subscription]] = defaultdict(list)
    for rule in await own_subscriptions(tx, caller):
        unmatched[_pair(rule)].append(rule)

    new: defaultdict[str, dict[int, SubscriptionEntry]] = defaultdict(dict)
    for at, entry in enumerate(entries):
        alike, written = unmatched[_pair(entry)], of_subscription(entry)
        if same := next((rule for rule in alike if of_subscription(rule) == written), None):
            alike.remove(same)
            if entry.remove:
                await subscriptions.delete_subscription(tx, caller, same.id)
        elif not entry.remove:
            new[_pair(entry)][at] = entry

    for pair, wanted in new.items():
        others = unmatched.pop(pair)
        for at, entry in wanted.items():
            given = NewSubscription.parse(of_subscription(entry))
            with run.at(SUBSCRIPTIONS, str(at)):
                if any(not one.remove and one == entry for one in entries[:at]):
                    raise Invalid("is the same as an earlier subscription")
                if not others:
                    await subscriptions.create_subscription(tx, caller, given)
                elif len(others) == len(wanted) == 1:
                    await subscriptions.update_subscription(tx, caller, others[0].id, given)
                else:
                    raise Invalid(
                        f"the tenant has other subscriptions {pair}, and it is not clear which "
                        "this replaces. List those too, with `remove: true` for any that is to go"
                    )
            run.warn(SUBSCRIPTIONS, f"{at}.event_type", *unknown_events([entry.event_type]))
            roles = (recipient.role for recipient in entry.recipients)
            run.warn(SUBSCRIPTIONS, f"{at}.recipients", *await unheld_roles(tx, roles))
    run.leave(SUBSCRIPTIONS, (f"one {pair}" for pair, rules in unmatched.items() for _ in rules))


def _pair(rule: NewSubscription) -> str:
    return f"from {rule.event_type} to {rule.notice_type}"
