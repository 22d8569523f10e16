"""Who may decide a proposal."""

from ntf.approvals.chains import Arguments
from ntf.approvals.chains.proposals import ISSUERS, SECOND_ADMIN_ROLE
from ntf.approvals.rules.facts import Person
from ntf.approvals.rules.routing.router import Candidates, Router
from ntf.phrases import Phrase


class SecondAdminRouter(Router):
    def objection(self, person: str) -> str | None:
        if objection := super().objection(person):
            return objection
        if person in self.filing.context.get(ISSUERS, ()):
            return Phrase("issued the key or token that proposed this")
        if not self.facts.holds(person, [SECOND_ADMIN_ROLE]):
            return Phrase("may not publish chains")
        return None

    def role_holders(self, arguments: Arguments, requester: Person) -> list[Candidates]:
        """A grant's scope does not limit the permission to publish, so it counts for nothing."""
        admins = (who for who in self.facts.people if self.facts.holds(who, [SECOND_ADMIN_ROLE]))
        return [(sorted(admins), Phrase("another admin who may publish chains"))]
