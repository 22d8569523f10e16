"""What a seed decides: each request's path, and which fault strikes as which request starts."""

import math
import random
from dataclasses import dataclass
from decimal import Decimal

# Requester, manager and HR manager, as the sample tenant has them.
LINES = [
    ("eve", "max", "hana"),
    ("ravi", "max", "hana"),
    ("nikhil", "meera", "hana"),
    ("tom", "pia", "hugo"),
    ("lena", "sam", "hugo"),
]
# A claim climbs past the manager to the one above. Then two cost centres' heads and the HR manager
# approve all at once, and finance cuts a line.
ABOVE = {"max": "dana", "pia": "dana", "meera": "omar", "sam": "omar"}
HEADS = {"People": "ada", "Finance": "fay"}
FINANCE = "finn"
# On one leave in five the manager first asks this person a question, and waits for the answer.
ASKED = "fay"
CLAIM_STEPS = [[1], [1], [2, 2, 3], [4]]
CLAIMED, CUT, PAID = (1000.1, 2000.2), 0.2, Decimal("1000.3")
_HOW = ("killed", "frozen")
_PROCESSES = ("worker", "api", "temporal", "postgres", "mailpit")
STRIKES = [(how, what) for how in _HOW for what in _PROCESSES]
WIPE = "delete Temporal's database"
OUTAGES = [(how, what) for how in _HOW for what in ("temporal", "workers")]
FEWEST_APPROVALS = len(STRIKES) + len(OUTAGES) + 2
# Long enough for the other replica to take over its locks and leases before it wakes.
_FROZEN_REPLICA_SECONDS = 11, 14


@dataclass(frozen=True)
class Request:
    tenant: str
    subject: str
    requester: str
    # An approver and their action for each step. With none, a timer approves the request.
    decisions: tuple[tuple[str, str], ...]
    # Raised and decided while this lasts, so nobody waits for an e-mail.
    outage: tuple[str, str] | None = None
    is_claim: bool = False
    has_question: bool = False

    @property
    def type(self):
        return "expense" if self.is_claim else "leave" if self.decisions else "timed"

    @property
    def stages(self):
        """The decisions that are made at once, each as a step, an approver and an action."""
        steps = CLAIM_STEPS if self.is_claim else [[n + 1] for n in range(len(self.decisions))]
        left = iter(self.decisions)
        return [[(step, *next(left)) for step in stage] for stage in steps]

    @property
    def context(self):
        if not self.is_claim:
            return {"days": 7}
        items = [{"centre": c, "amount": a} for c, a in zip(HEADS, CLAIMED, strict=True)]
        return {"items": items, "partner": self.decisions[4][0]}

    @property
    def paid(self):
        return PAID if self.is_claim and self.outcome == "APPROVED" else None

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


def write_script(seed, approvals, tenants):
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
        if is_claim := number % 5 == 1:
            approvers = (manager, ABOVE[manager], *HEADS.values(), hr)
            last = (FINANCE, dice.choice(["approve"] * 4 + ["reject"]))
            decisions = (*((approver, "approve") for approver in approvers), last)
        kind = {"is_claim": is_claim, "has_question": number % 5 == 3 and bool(decisions)}
        subject = f"chaos-{number:05}"
        requests.append(Request(dice.choice(tenants), subject, requester, decisions, **kind))

    rounds = round(math.sqrt(approvals) / 10) or 1
    faults = [_fault(dice, kind) for kind in STRIKES * rounds]
    faults += [_fault(dice, kind, _during(kind, dice.choice(tenants))) for kind in OUTAGES]
    dice.shuffle(faults)
    faults.insert(len(faults) // 2, _fault(dice, WIPE))
    return requests, {
        (place + 1) * approvals // (len(faults) + 1): fault for place, fault in enumerate(faults)
    }


def _fault(dice, kind, requests=()):
    replica_frozen = kind in (("frozen", "worker"), ("frozen", "api"))
    down = dice.uniform(*(_FROZEN_REPLICA_SECONDS if replica_frozen else (0.2, 3)))
    return Fault(kind, dice.randrange(2), dice.uniform(0.1, 1), down, requests)


def _during(kind, tenant):
    requester, manager, hr = LINES[0]
    paths = [((manager, "approve"), (hr, "approve")), ((manager, "reject"),), ()]
    first = 900_000 + 10 * OUTAGES.index(kind)
    return tuple(
        Request(tenant, f"chaos-{first + n}", requester, path, kind) for n, path in enumerate(paths)
    )
