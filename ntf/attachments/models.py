"""What is known of a file."""

from enum import StrEnum
from uuid import UUID

from pydantic import BaseModel, Field


class Place(StrEnum):
    CONTEXT = "CONTEXT"
    COMMENT = "COMMENT"
    PRIVATE_COMMENT = "PRIVATE_COMMENT"


class Attachment(BaseModel):
    id: UUID
    name: str
    size: int = Field(description="In bytes.")
    sha256: str
    media_type: str = Field(description="Of an image or a PDF; any other file is only bytes.")


class Attached(Attachment):
    """One use of a file in a request."""

    revision: int
    place: Place
    uploader: str
