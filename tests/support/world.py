"""The approval rules with no servers: a directory to edit, and a clock to turn."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from ntf.approvals.chains import Chain, Lines
from ntf.approvals.commands import Command
from ntf.approvals.rules import clock
from ntf.approvals.rules.change import Change, Registration
from ntf.approvals.rules.commands import moves, requests
from ntf.approvals.rules.commands.apply import apply
from ntf.approvals.rules.facts import Delegation, Facts, Holding, Person
from ntf.approvals.rules.preview import Previewer
from ntf.approvals.rules.state import Instance
from ntf.approvals.writing.store import STATE
from ntf.ids import new_id
from ntf.tenant_settings import TenantSettings
from tests.support.org import MANAGERS, ROLES

MONDAY = datetime(2026, 6, 1, 9, tzinfo=UTC)
HANDLERS = ("on_approved", "on_rejected", "on_sent_back", "on_cancelled")


class World:
    def __init__(self):
        self.now = MONDAY
        self.settings = TenantSettings()
        self.people = {
            person: Person(
                person, "ACTIVE", boss, "eng" if person in MANAGERS else "office", "Pune"
            )
            for person, boss in (MANAGERS | dict.fromkeys(ROLES, "cleo")).items()
        }
        self.holdings = [Holding(person, role) for person, role in ROLES.items()]
        self.delegations = []
        self.calendars = {}
        self.heads = {"eng": "dana"}
        self.registration = Registration("Leave", None, "leave", HANDLERS)

    def has_lines(self, adjustable=True):
        lines = Lines(field="lines", id="id", amount="amount", adjustable=adjustable)
        self.registration = replace(self.registration, lines=lines)

    def set(self, person, **attributes):
        self.change(person, attributes=self.people[person].attributes | attributes)

    def change(self, person, **fields):
        self.people[person] = self.people[person]._replace(**fields)

    def delegate(self, delegator, delegate, types=None):
        self.delegations.append(Delegation(delegator, delegate, types))

    @property
    def facts(self):
        posts = (self.heads, {"apollo": "pia"})
        return Facts(
            self.settings,
            self.people.values(),
            self.holdings,
            *posts,
            self.delegations,
            self.calendars,
        )

    def file(self, *steps, by="eve", initiator=None, context=None, chain=None, **options):
        chain = chain or Chain.parse({"steps": steps, **options})
        instance = Instance(new_id(), "leave", "s", by, initiator or by, 1, self.now)
        request = Request(self, chain, instance)
        request.run(requests.start, context or {})
        return request

    def preview(self, chain, by="eve", initiator=None, context=None):
        previewer = Previewer("leave", chain, context or {}, self.facts, self.registration)
        return previewer.preview(by, initiator or by)


class Request:
    def __init__(self, world, chain, instance):
        self.world = world
        self.chain = chain
        self.instance = instance
        self.timeline = []
        self.events = []
        self.tasks = {}

    def change(self):
        world = self.world
        about = (self.instance, self.chain, world.registration, world.facts, world.now)
        return Change(*about, past=list(self.timeline))

    def run(self, rule, *args):
        change = self.change()
        change = rule(change, *args) or change
        self.instance, self.chain = change.instance, change.chain
        self.timeline += change.entries
        self.events += change.events
        self.tasks |= change.changed_tasks
        # As between two commands, so that nothing survives that the database would not keep.
        self.instance = STATE.validate_json(STATE.dump_json(self.instance))
        return self

    def do(self, actor, command="approve", task_of=None, **fields):
        held = [task for task in self.instance.tasks if task.assignee == (task_of or actor)]
        given = {"task_id": held[0].id if held else None, "comment": "Because"} | fields
        return self.run(apply, Command(command=command, actor=actor, **given))

    def move(self, *steps, chain=None, by="ada"):
        chain = chain or Chain.parse({"steps": steps})
        return self.run(moves.move, self.instance.version + 1, chain, by, by, "New policy")

    def tick(self):
        return self.run(clock.tick)

    def wait(self, **duration):
        """Lets time pass, stopping at each deadline as the workflow's timer would."""
        until = self.world.now + timedelta(**duration)
        while (deadline := clock.next_tick(self.instance)) and deadline <= until:
            self.world.now = max(deadline, self.world.now)
            self.tick()
        self.world.now = until
        return self

    @property
    def status(self):
        return self.instance.status

    @property
    def holders(self):
        return sorted(task.assignee for task in self.instance.tasks)

    @property
    def able(self):
        change = self.change()
        return sorted({who for task in self.instance.tasks for who in change.able(task)})

    def entries(self, kind):
        return [entry for entry in self.timeline if entry.kind == kind]

    def emitted(self, event):
        return [data for name, data in self.events if name == event]
