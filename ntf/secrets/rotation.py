"""Moving from one secret to the next, and saying how far that has got."""

from typing import Literal

from ntf.errors import Conflict, Invalid
from ntf.notices.sending.messages import DECIDE_LINK_LASTS
from ntf.runtime import Runtime
from ntf.secrets import check
from ntf.secrets.sealed import reseal, sealed_values
from ntf.secrets.uses import SILENCE, Use, last_uses, record_use
from ntf.sign_in import sessions

# The longest life of anything that a secret made and that is not ours to seal anew.
OVERLAP = max(DECIDE_LINK_LASTS, sessions.LIFETIME) + SILENCE

Judgement = tuple[Literal["ok", "warn", "FAIL"], str]

_STILL_IN_USE = (
    f"A process had NTF_OTHER_SECRET as its NTF_SECRET in the last {SILENCE.seconds} s. Once every "
    "process has restarted with the new secret as NTF_SECRET, wait that long and run "
    "`ntf secret rotate`."
)


async def rotate(runtime: Runtime) -> int:
    """Seals everything under NTF_SECRET, and returns how many values that changed."""
    secrets = runtime.secrets
    if secrets.other_fingerprint is None:
        raise Invalid(
            "NTF_OTHER_SECRET is not set. Restart every process with the new secret as "
            "NTF_OTHER_SECRET, then again with the two swapped, and then run this."
        )
    if await check.secret_is_right(runtime) is False:
        raise Invalid(check.WRONG_SECRET, code="wrong_secret")
    uses = await last_uses(runtime)
    # Or a mistyped secret would lock every process out of every credential.
    if secrets.fingerprint not in uses:
        raise Conflict("No API or worker has run with this NTF_SECRET. Restart them with it first.")
    if other := uses.get(secrets.other_fingerprint):
        if other.goes_on:
            raise Conflict(_STILL_IN_USE)
    elif await _needing_other(runtime):
        # An earlier release used it, and reported nothing.
        await record_use(runtime, secrets.other_fingerprint, SILENCE)
    count = await reseal(runtime)
    # Last: until then no process can start without the old secret.
    await check.record_secret(runtime)
    return count


async def judge_secret(runtime: Runtime) -> Judgement:
    right = await check.secret_is_right(runtime)
    if right is None:
        return "warn", (
            "Nothing to check NTF_SECRET against yet. The first API or worker records its own."
        )
    if not right:
        return "FAIL", check.WRONG_SECRET
    secrets, uses = runtime.secrets, await last_uses(runtime)
    held = secrets.fingerprint, secrets.other_fingerprint
    missed = [use for key, use in uses.items() if key not in held and use.ago < OVERLAP]
    if missed:
        return "FAIL", _missing(max(missed))
    if lost := await check.unreadable_credentials(runtime):
        return "FAIL", f"Encrypted under another NTF_SECRET, so enter again: {', '.join(lost)}."
    if secrets.other_fingerprint is None:
        return "ok", "NTF_SECRET is this database's, and opens every credential."
    return _judge_other(uses.get(secrets.other_fingerprint), await _needing_other(runtime))


def _missing(use: Use) -> str:
    if use.goes_on:
        return "A running process has an NTF_SECRET that is not set here. Give all the same ones."
    return (
        f"A secret was dropped too soon: its links and sessions last until {_end_of(use)}. Set it "
        "as NTF_OTHER_SECRET again or, if it leaked or is lost, run `ntf secret reset`."
    )


def _judge_other(use: Use | None, needed: bool) -> Judgement:
    if use and use.goes_on:
        return "warn", _STILL_IN_USE
    if needed:
        return "warn", "Stored values still need NTF_OTHER_SECRET. Run `ntf secret rotate`."
    if use is None:
        return "warn", "NTF_OTHER_SECRET is not in use yet. When all processes have it, swap them."
    if use.ago < OVERLAP:
        return "ok", f"Keep NTF_OTHER_SECRET until {_end_of(use)}, for links and sessions."
    return "ok", "NTF_OTHER_SECRET is safe to drop. The unsubscribe links that it signed then stop."


def _end_of(use: Use) -> str:
    return f"{use.at + OVERLAP:%Y-%m-%d %H:%M:%S} UTC"


async def _needing_other(runtime: Runtime) -> bool:
    needs_other = runtime.secrets.needs_other
    if (proof := await check.recorded_proof(runtime)) and needs_other(proof):
        return True
    return any([needs_other(value) async for _, value in sealed_values(runtime)])
