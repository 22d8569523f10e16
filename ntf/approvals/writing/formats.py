"""The stored forms of an instance's state.

The first release knew one open step, whose seats stood beside the instance's own fields. An
instance that it could route is still stored that way, so its workers can run beside later ones.
"""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializerFunctionWrapHandler, TypeAdapter, WrapSerializer

from ntf.approvals.rules.state import Instance

_OF_THE_STEP = ("step", "seats", "left_out", "blocked_reason")
_NO_STEP: dict[str, Any] = {"step": None, "seats": [], "left_out": [], "blocked_reason": None}
_LATER = (
    *("extended", "lines", "sees_requester", "parts", "skipped_parts", "approved_lines"),
    *("earlier_approvals", "approvals", "ended", "open_steps"),
    *("watchers", "additions", "notified_steps"),
)
_LATER_IN_A_SEAT = (
    *("within_limit", "waiting_for", "added", "added_by", "vacant"),
    *("questions", "pauses", "questioned", "awaits_answer"),
)


def _from_first_form(state: Any) -> Any:
    if not isinstance(state, dict) or state.get("extended"):
        return state
    approvals = [{"step": 0, "actor": person} for person in state["approved_by"]]
    if (number := state["step"]) is None:
        return state | {"approvals": approvals}
    approvals += [
        {"step": number, "actor": s["filled_by"]} for s in state["seats"] if s["filled_by"]
    ]
    at = {name: state[name] for name in _OF_THE_STEP}
    return state | {"approvals": approvals, "ended": list(range(1, number)), "open_steps": [at]}


def _in_first_form(instance: Instance, serialise: SerializerFunctionWrapHandler) -> Any:
    state = serialise(instance)
    if instance.extended:
        return state
    at = next(iter(state["open_steps"]), _NO_STEP)
    for seat in at["seats"]:
        for name in _LATER_IN_A_SEAT:
            del seat[name]
        for task in seat["tasks"]:
            del task["step_id"], task["step_name"], task["group"]
            del task["added_by"], task["waiting_for"]
    earlier = (given.actor for given in instance.approvals if given.step != instance.step)
    kept = {name: value for name, value in state.items() if name not in _LATER}
    return (
        kept
        | {name: at[name] for name in _OF_THE_STEP}
        | {"approved_by": list(dict.fromkeys(earlier))}
    )


STATE: TypeAdapter[Instance] = TypeAdapter(
    Annotated[Instance, BeforeValidator(_from_first_form), WrapSerializer(_in_first_form)]
)
