"""A chain in sentences, for its diagram and for the differences between two versions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, Literal

from api.console.admin.approvals import resolvers
from api.console.admin.nesting import flat, part, rows
from api.console.conditions import ConditionWords
from api.console.language import N_
from ntf.approvals.chains import Chain

# The choices of each field, which the designer offers in the same words.
CHOICES = {
    "on_behalf_mode": {
        "UP_TO_ACTOR_LEVEL": N_("Approve the filer's own steps"),
        "FULL": N_("Approve every step"),
        "NONE": N_("Approve nothing automatically"),
    },
    "mode": {"ANY": N_("Any one of them"), "ALL": N_("All of them"), "QUORUM": N_("Some of them")},
    "same_approver": {
        "ASK_AGAIN": N_("Is asked again"),
        "CARRY_OVER": N_("Approves automatically"),
        "DIFFERENT_PERSON": N_("Is left out"),
    },
    "clock": {"ELAPSED": N_("Every hour"), "WORKING": N_("Working hours only")},
    "timeout_action": {
        "NONE": N_("Mark it stuck"),
        "APPROVE": N_("Approve automatically"),
        "REJECT": N_("Reject automatically"),
    },
    "resolver": resolvers.RESOLVERS,
    "escalate_to": resolvers.ESCALATIONS,
}
LABELS = {
    "on_behalf_mode": N_("When filed on someone's behalf"),
    "effective_from": N_("In force from"),
    "name": N_("Step name"),
    "condition": N_("Only if"),
    "resolver": N_("Who approves"),
    "mode": N_("Who must agree"),
    "quorum": N_("How many"),
    "alternates": N_("If nobody is found"),
    "use_fallback": N_("Last of all, ask the fallback role"),
    "same_approver": N_("An earlier step's approver"),
    "never_auto": N_("Always needs a person's own decision"),
    "clock": N_("Hours that count"),
    "remind_after_hours": N_("Remind after (hours)"),
    "escalate_after_hours": N_("Escalate after (hours)"),
    "escalate_to": N_("Escalate to"),
    "max_levels": N_("Times to escalate"),
    "timeout_action": N_("After the last escalation"),
}


@dataclass(frozen=True, slots=True)
class Difference:
    kind: Literal["added", "removed", "moved", "changed"]
    step: int | None  # None for the chain's own settings.
    name: str
    fields: list[tuple[str, str, str]]  # Each a label, then the old and the new words.


def describe(conditions: ConditionWords, values: Mapping[str, Any]) -> dict[str, str]:
    """Words for each field of a step or a chain; empty for one that is not set."""
    visit, typed = conditions.visit, flat(values)
    words = {name: typed.get(name, "") for name in LABELS}
    for name, choices in CHOICES.items():
        words[name] = visit.translate(choices.get(words[name], ""))
    for name in {"use_fallback", "never_auto"} & typed.keys():
        words[name] = visit.gettext("Yes") if typed[name] == "true" else visit.gettext("No")

    def who(row: Mapping[str, Any], choice: str, arguments: str) -> str:
        return resolvers.in_words(visit, row.get(choice), part(row, arguments))

    alternates = (who(row, "resolver", "resolver_args") for row in rows(values, "alternates"))
    return words | {
        "condition": words["condition"] and conditions.say(words["condition"]),
        "resolver": who(values, "resolver", "resolver_args"),
        "escalate_to": who(values, "escalate_to", "escalate_args"),
        "alternates": "; ".join(alternates),
    }


def differences(conditions: ConditionWords, before: Chain, after: Chain) -> Iterator[Difference]:
    old, new = before.model_dump(mode="json"), after.model_dump(mode="json")
    if fields := _changed(conditions, old, new):
        yield Difference("changed", None, "", fields)
    old_names, new_names = ([step.label for step in chain.steps] for chain in (before, after))
    in_place, moved = _matched(old_names, new_names)
    for now, name in enumerate(new_names):
        if (was := (in_place | moved).get(now)) is None:
            yield Difference("added", now + 1, name, [])
            continue
        fields = _changed(conditions, old["steps"][was], new["steps"][now])
        if now in moved:
            place = conditions.visit.gettext("Place in the chain"), str(was + 1), str(now + 1)
            yield Difference("moved", now + 1, name, [place, *fields] if was != now else fields)
        elif fields:
            yield Difference("changed", now + 1, name, fields)
    for was in sorted(set(range(len(old_names))) - set((in_place | moved).values())):
        yield Difference("removed", was + 1, old_names[was], [])


def _matched(old: Sequence[str], new: Sequence[str]) -> tuple[dict[int, int], dict[int, int]]:
    """The old index of each new step that kept its order among the others, and of each that moved.

    A step is known by its name. One that stands where an unmatched one stood was renamed.
    """
    edits = SequenceMatcher(a=old, b=new).get_opcodes()
    spans = [(tag, range(a, a_end), range(b, b_end)) for tag, a, a_end, b, b_end in edits]
    left = [was for tag, gone, _ in spans if tag != "equal" for was in gone]
    moved = {}
    for now in (now for tag, _, come in spans if tag != "equal" for now in come):
        if (was := next((was for was in left if old[was] == new[now]), None)) is not None:
            moved[now] = was
            left.remove(was)
    in_place: dict[int, int] = {}
    for _, gone, come in spans:
        stayed = (was for was in gone if was not in moved.values())
        in_place.update(zip((now for now in come if now not in moved), stayed, strict=False))
    return in_place, moved


def _changed(
    conditions: ConditionWords, old: Mapping[str, Any], new: Mapping[str, Any]
) -> list[tuple[str, str, str]]:
    was, now = describe(conditions, old), describe(conditions, new)
    # Two formulas can read alike and still differ, say in a guard.
    if was["condition"] == now["condition"]:
        was["condition"], now["condition"] = (step.get("condition") or "" for step in (old, new))
    return [
        (conditions.visit.translate(label), was[name], now[name])
        for name, label in LABELS.items()
        # Two people can share a name, so equal words are not enough.
        if was[name] != now[name] or _named(old, name) != _named(new, name)
    ]


def _named(step: Mapping[str, Any], field: str) -> list[str]:
    holder = {"resolver": "resolver_args", "escalate_to": "escalate_args"}.get(field, field)
    return resolvers.people_in(flat({holder: step.get(holder)}))
