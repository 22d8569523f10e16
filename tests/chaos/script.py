"""What a seed decides: each request's path, and which fault strikes as which request starts."""

import random
from dataclasses import dataclass

# Requester, manager and HR manager, as the sample tenant has them.
LINES = [
    ("eve", "max", "hana"),
    ("ravi", "max", "hana"),
    ("nikhil", "meera", "hana"),
    ("tom", "pia", "hugo"),
    ("lena", "sam", "hugo"),
]
KILLS = ("worker", "api", "temporal", "postgres", "mailpit")
WIPE = "delete Temporal's database"
OUTAGES = [(how, what) for how in ("killed", "frozen") for what in ("temporal", "workers")]
REQUESTS_PER_FAULT = 40


@dataclass(frozen=True)
class Request:
    subject: str
    requester: str
    # An approver and their action for each step. With none, a timer approves the request.
    decisions: tuple[tuple[str, str], ...]
    # Raised and decided while this lasts, so nobody waits for an e-mail.
    outage: tuple[str, str] | None = None

    @property
    def type(self):
        return "leave" if self.decisions else "timed"

    @property
    def outcome(self):
        return "REJECTED" if any(action == "reject" for _, action in self.decisions) else "APPROVED"


@dataclass(frozen=True)
class Fault:
    kind: str | tuple[str, str]
    replica: int
    after_seconds: float
    down_seconds: float
    requests: tuple[Request, ...] = ()  # for an outage, which lasts until they are done


def write_script(seed, approvals):
    """Returns the requests, and the faults by the index of the request that sets each off."""
    dice = random.Random(seed)
    requests = []
    for number in range(approvals):
        requester, manager, hr = dice.choice(LINES)
        paths = [
            ((manager, "approve"), (hr, "approve")),
            ((manager, "approve"), (hr, "reject")),
            ((manager, "reject"),),
            (),
        ]
        [decisions] = dice.choices(paths, weights=[75, 10, 5, 10])
        requests.append(Request(f"chaos-{number:05}", requester, decisions))

    rounds = max(1, approvals // (REQUESTS_PER_FAULT * len(KILLS)))
    kinds = dice.sample(KILLS * rounds, len(KILLS) * rounds)
    for outage in OUTAGES:
        kinds.insert(dice.randrange(len(kinds)), outage)
    kinds.insert(len(kinds) // 2, WIPE)
    faults = {
        (place + 1) * approvals // (len(kinds) + 1): Fault(
            kind, dice.randrange(2), dice.uniform(0.1, 1), dice.uniform(0.2, 3), _during(kind)
        )
        for place, kind in enumerate(kinds)
    }
    return requests, faults


def _during(kind):
    if kind not in OUTAGES:
        return ()
    requester, manager, hr = LINES[0]
    paths = [((manager, "approve"), (hr, "approve")), ((manager, "reject"),), ()]
    first = 90_000 + 10 * OUTAGES.index(kind)
    return tuple(
        Request(f"chaos-{first + n}", requester, path, kind) for n, path in enumerate(paths)
    )
