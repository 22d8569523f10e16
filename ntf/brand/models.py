"""What a page or an e-mail needs to look like its tenant's."""

from dataclasses import dataclass
from typing import Self

import sqlalchemy as sa

from ntf.brand import colours
from ntf.brand.images import Logo
from ntf.brand.tables import logos
from ntf.channels.provider import InlineImage
from ntf.db import Tx

_WHOLE = sa.select(*logos.c["version", "width", "height", "png"])
_WITHOUT_IMAGE = sa.select(*logos.c["version", "width", "height"], sa.literal(b""))


@dataclass(frozen=True, slots=True)
class Brand:
    name: str = "NTF"
    colour: str | None = None
    logo: Logo | None = None
    tenant: str = ""

    @classmethod
    async def load(cls, tx: Tx, *, for_mail: bool = False) -> Self:
        """A page fetches the logo by its address, so only mail needs the image itself."""
        row = await tx.first(_WHOLE if for_mail else _WITHOUT_IMAGE)
        return cls(tx.tenant_name, tx.settings.brand_colour, Logo(*row) if row else None, tx.tenant)

    @property
    def accent(self) -> str:
        """Readable on white, and under white text."""
        return colours.palette(self.colour or colours.DEFAULT).light.accent

    @property
    def logo_path(self) -> str | None:
        return f"/console/brand/logos/{self.tenant}?v={self.logo.version}" if self.logo else None

    @property
    def logo_in_mail(self) -> InlineImage | None:
        """Mail programs hold back remote images, and may not reach NTF at all."""
        return InlineImage(f"logo.{self.logo.version}@ntf", self.logo.png) if self.logo else None
