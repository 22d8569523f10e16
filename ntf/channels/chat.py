"""What a chat platform's provider does besides sending: change a message, and take clicks."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from ntf.channels.cards import Action, Card, Contact
from ntf.channels.provider import (
    Answer,
    Callback,
    Message,
    Misconfigured,
    Permanent,
    Provider,
    Retry,
    SettingsT,
)


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Click:
    workspace: str
    user: str
    action: str | None  # The action's key. None if the message has only come into view.
    ticket: str  # The card's.
    reference: str  # The message's, as `post` gave it.
    comment: str | None = None  # None if it has not been asked for.
    handle: str = ""  # Whatever `ask` and `tell` need.


@dataclass(frozen=True, slots=True, repr=False)
class Reply:
    """What came of a click. Unless it is `done` or `refused`, keep what the person has typed."""

    outcome: Literal["done", "refused", "try_again", "pending"]
    text: str
    card: Card | None = None  # The message as it now stands, for a platform that takes it at once.


class Manifest(NamedTuple):
    """The file from which an admin creates the app."""

    name: str
    media_type: str
    content: bytes


class Failed(Exception):
    """For a provider's own use: it ends a series of calls with the answer to give."""

    def __init__(self, answer: Retry | Permanent | Misconfigured) -> None:
        self.answer = answer


class ChatProvider(Provider[SettingsT]):
    """Two of its methods belong to the class, since they must work while no account can be read."""

    deadline_seconds: ClassVar[float]  # For answering a callback.
    setup_steps: ClassVar[Sequence[str]]

    @classmethod
    @abstractmethod
    def manifest(cls, callback_url: str, settings: SettingsT | None) -> Manifest | None:
        """`settings` is None until an account is saved. Return None if they are needed."""

    async def send(self, message: Message) -> Answer:
        card = message.card or Card(message.title, message.body)
        return await self.post(card, message.address, message.contacts)

    @abstractmethod
    async def post(self, card: Card, address: str, contacts: Sequence[Contact]) -> Answer:
        """Write to a person with these known accounts. Return `Sent(reference, contact=…)`."""

    @abstractmethod
    async def update(self, reference: str, card: Card) -> Answer:
        """Replace all of a message that `post` sent. Try once, as `send` does."""

    @abstractmethod
    async def verify(self, callback: Callback) -> None:
        """Raise `ForgedCallback` unless the platform sent it, from this account's workspace."""

    @classmethod
    @abstractmethod
    def read(cls, callback: Callback) -> Click | None:
        """None if it is not a click. Raise `ValueError` if it is malformed."""

    @classmethod
    @abstractmethod
    def response(cls, callback: Callback, reply: Reply | None) -> dict[str, Any] | None:
        """The body of the HTTP answer. With None it is empty, and `tell` gets what must be said."""

    @abstractmethod
    async def tell(self, click: Click, text: str) -> Answer:
        """Say something to whoever clicked, and to nobody else."""

    async def ask(self, click: Click, action: Action) -> bool:
        """Open a form for the action's comment. A card that has a box for it needs none."""
        return False
