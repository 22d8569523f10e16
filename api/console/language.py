"""Translations, and dates and numbers as the viewer writes them."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from io import BytesIO
from pathlib import Path
from zoneinfo import ZoneInfo

from babel import Locale, UnknownLocaleError, dates, numbers
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.support import Translations

from ntf.forms.money import format_money

BUNDLES = Path(__file__).parent / "locales"
LANGUAGES = ("en", *sorted(folder.name for folder in BUNDLES.glob("*/")))


def N_(message: str) -> str:
    """Marks text for the bundles, where it is translated later than it is written."""
    return message


@cache
def translations(language: str) -> Translations:
    """Compiled on first use, so that a changed bundle needs no build step."""
    merged = Translations()
    for bundle in sorted((BUNDLES / language).rglob("*.po")):
        compiled = BytesIO()
        write_mo(compiled, read_po(BytesIO(bundle.read_bytes()), locale=language))
        compiled.seek(0)
        found = Translations(compiled)
        merged.merge(found)
        merged.plural = found.plural
    return merged


def choose_locale(own: str | None, accept_language: str) -> Locale:
    """The first that has a bundle: the person's own locale, the browser's, then English."""
    for tag in [own or "", *accept_language.split(",")[:10]]:
        try:
            locale = Locale.parse(tag.partition(";")[0].strip().replace("-", "_"))
        except (ValueError, UnknownLocaleError):
            continue
        if locale.language in LANGUAGES:
            return locale
    return Locale("en")


@dataclass(frozen=True, slots=True)
class Formats:
    locale: Locale
    zone: ZoneInfo
    now: datetime
    currency: str | None = None

    @property
    def today(self) -> date:
        return self.now.astimezone(self.zone).date()

    def moment(self, at: datetime) -> str:
        local = at.astimezone(self.zone)
        return f"{self.day(local)}, {self.clock(local.time())}"

    def clock(self, at: time) -> str:
        return dates.format_time(at, "short", locale=self.locale)

    @property
    def hours(self) -> list[tuple[int, str]]:
        return [(hour, self.clock(time(hour))) for hour in range(24)]

    def day(self, on: date) -> str:
        local = on.astimezone(self.zone).date() if isinstance(on, datetime) else on
        return dates.format_date(local, "medium", self.locale)

    def relative(self, at: datetime) -> str:
        if abs(at - self.now) < timedelta(minutes=1):
            return translations(self.locale.language).gettext("just now")
        return dates.format_timedelta(
            at - self.now, threshold=1.5, add_direction=True, locale=self.locale
        )

    def money(self, amount: float | Decimal) -> str:
        return format_money(amount, self.currency, self.locale)

    @property
    def currency_symbol(self) -> str:
        return numbers.get_currency_symbol(self.currency, self.locale) if self.currency else ""

    @property
    def currencies(self) -> list[tuple[str, str]]:
        """Those in use today, and the tenant's own."""
        used = (numbers.get_territory_currencies(str(place)) for place in self.locale.territories)
        codes = {code for some in used for code in some} | {self.currency or "INR"}
        named = ((code, f"{code} · {self.locale.currencies.get(code, code)}") for code in codes)
        return sorted(named)

    def number(self, value: float | Decimal) -> str:
        """Never rounded: an approver must see the amount that they approve."""
        if value and not 1e-6 <= abs(Decimal(str(value))) < 1e15:
            return str(value)
        return numbers.format_decimal(value, locale=self.locale, decimal_quantization=False)
