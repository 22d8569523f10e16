"""What planning leaves in a delivery for sending to read."""

from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict

from ntf.channels.provider import WhatsAppTemplate


class Link(BaseModel):
    label: str
    url: str


class Content(BaseModel):
    """Rendered for one channel. All of it is plain text: the e-mail's layout escapes it."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    title: str
    body: str
    locale: str = "en"
    link: str | None = None  # The destination, as a whole URL.
    actions: list[Link] = []
    task_id: UUID | None = None  # An e-mail about a task leads to the signed page that decides it.
    question_id: UUID | None = None  # And one that asks a question, to the page that answers it.
    mandatory: bool = False  # It cannot be unsubscribed from.
    required: bool = False  # Admins are told if it fails for good.
    dlt_template_id: str | None = None
    whatsapp: WhatsAppTemplate | None = None

    def stored(self) -> dict[str, Any]:
        """The value for `NewDelivery.content`."""
        return self.model_dump(mode="json", exclude_defaults=True)
