"""A chain in sentences, for its diagram and for the differences between two versions."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from api.console.admin.approvals import resolvers
from api.console.admin.approvals.terms import Terms
from api.console.admin.nesting import flat, part, rows
from api.console.language import N_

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
    "resolver": resolvers.OF_STEPS,
    "alternates": resolvers.OF_ALTERNATES,
    "escalate_to": resolvers.ESCALATIONS,
    "requester_means": {"FIELD": N_("A field of the form")},
}
ASKED = {
    "EVERY_LEVEL": N_("Every manager on the way, in turn"),
    "FIRST_QUALIFIED": N_("Only the first whose limit is enough"),
}
_WORKED_OUT = {
    "people": "%(source)s",
    "department": N_("The head of the department in: %(source)s"),
    "project": N_("The manager of the project in: %(source)s"),
    "amount": N_("Managers, until a limit covers: %(source)s"),
}
LABELS = {
    "on_behalf_mode": N_("When filed on someone's behalf"),
    "effective_from": N_("In force from"),
    "requester_means": N_("In formulas, “requester” is"),
    "name": N_("Step name"),
    "per": N_("Ask separately for each"),
    "condition": N_("Only if"),
    "resolver": N_("Who approves"),
    "limits": N_("Limits"),
    "ask": N_("Who is asked"),
    "mode": N_("Who must agree"),
    "quorum": N_("How many"),
    "alternates": N_("If nobody is found"),
    "use_fallback": N_("Last of all, ask the fallback role"),
    "same_approver": N_("An earlier step's approver"),
    "never_auto": N_("Always needs a person's own decision"),
    "can_adjust": N_("Approvers may cut lines"),
    "can_add": N_("Approvers may add approvers"),
    "notify": N_("Once it is approved, tell"),
    "keep_approval": N_("An approval outlives harmless edits"),
    "clock": N_("Hours that count"),
    "remind_after_hours": N_("Remind after (hours)"),
    "escalate_after_hours": N_("Escalate after (hours)"),
    "escalate_to": N_("Escalate to"),
    "max_levels": N_("Times to escalate"),
    "timeout_action": N_("After the last escalation"),
}


def describe(terms: Terms, values: Mapping[str, Any]) -> dict[str, str]:
    """Words for each field of a draft or of one of its steps; empty for one that is not set."""
    visit, typed, per = terms.visit, flat(values), values.get("per")
    words = {name: typed.get(name, "") for name in LABELS}
    for name, choices in CHOICES.items():
        words[name] = visit.translate(choices.get(words[name], ""))
    if "resolver" not in values:
        return words
    for name in ("use_fallback", "never_auto", "can_adjust", "can_add"):
        words[name] = visit.gettext("Yes") if words[name] == "true" else visit.gettext("No")
    if values["resolver"] == "APPROVAL_LIMIT":
        words["limits"] = _limits(terms, part(values, "resolver_args"))
        asked = ASKED.get(typed.get("resolver_args.ask", ""), ASKED["EVERY_LEVEL"])
        words["ask"] = visit.translate(asked)
    escalation = values.get("escalate_to"), part(values, "escalate_args")
    return words | {
        "condition": words["condition"] and terms.conditions(per).say(words["condition"]),
        "per": terms.groupings.get(words["per"], words["per"]),
        "resolver": _who(terms, values, per),
        "escalate_to": resolvers.in_words(visit, *escalation),
        "alternates": "; ".join(_who(terms, row, per) for row in rows(values, "alternates")),
        "notify": "; ".join(_who(terms, row, per) for row in rows(values, "notify")),
        "keep_approval": _harmless(terms, typed) if typed.get("keeps") == "true" else "",
    }


def requester_chooses(terms: Terms, step: Mapping[str, Any]) -> bool:
    """Whether what is typed into a request picks this step's approver."""
    given = (part(finder, "resolver_args") for finder in (step, *rows(step, "alternates")))
    sources = (own.get(name) for own in given for name in ("people", "department", "project"))
    return any(isinstance(source, str) and terms.requester_decides(source) for source in sources)


def _who(terms: Terms, finder: Mapping[str, Any], per: object) -> str:
    given = part(finder, "resolver_args")
    for name, template in _WORKED_OUT.items():
        if (source := given.get(name)) and isinstance(source, str):
            label = terms.expressions(name, per).get(source, source)
            return terms.visit.gettext(template, source=label)
    return resolvers.in_words(terms.visit, finder.get("resolver"), given)


def _limits(terms: Terms, given: Mapping[str, Any]) -> str:
    def money(amount: Any) -> str:
        with suppress(TypeError, ValueError, ArithmeticError):
            return terms.visit.formats.money(float(amount))
        return "?"

    field = str(given.get("field", ""))
    label = terms.limit_fields.get(field, field)
    table = (f"{row.get('value', '?')} {money(row.get('amount'))}" for row in rows(given, "limits"))
    return ": ".join(filter(None, (label, " · ".join(table))))


def _harmless(terms: Terms, typed: Mapping[str, str]) -> str:
    labels, said = terms.editable(), []
    for rule, template in (
        ("ignore", N_("any change to %(fields)s")),
        ("lower", N_("a fall in %(fields)s")),
    ):
        keys = (key for name, key in typed.items() if name.startswith(f"keep_approval.{rule}."))
        if fields := ", ".join(sorted(labels.get(key, key) for key in keys)):
            said.append(terms.visit.gettext(template, fields=fields))
    return "; ".join(said) or terms.visit.gettext("a resubmission with no change")
