"""What cannot be asked of a proposal, though it can of any other request."""

from ntf.approvals.commands import Command, Source
from ntf.approvals.rules.change import Change
from ntf.errors import Forbidden
from ntf.phrases import Phrase


def check(change: Change, command: Command) -> None:
    if command.command in ("edit", "resubmit", "send_back"):
        message = Phrase("A proposal cannot be changed. Reject or withdraw it, and propose again.")
        raise Forbidden(message, code="proposal_is_fixed")
    # A signal's sender names any actor they like, and may be the proposer.
    if change.source is Source.TEMPORAL:
        message = Phrase("A proposal is decided in the console or the API, not through Temporal.")
        raise Forbidden(message, code="temporal_not_allowed")
