"""The menu. It only hides what a person cannot use: each operation checks for itself."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from starlette.datastructures import URL

from api.console.language import N_
from ntf.access.permissions import Caller, Permission


@dataclass(frozen=True, slots=True)
class Place:
    path: str
    label: str
    icon: str  # An id in static/icons.svg.
    permission: Permission | None = None

    def holds(self, url: URL) -> bool:
        path, _, query = self.path.partition("?")
        return f"{url.path}/".startswith(f"{path}/") and query in url.query


@dataclass(frozen=True, slots=True)
class Section:
    label: str
    places: tuple[Place, ...]


# On a phone these are the tab bar.
DAILY = (
    Place("/console/tasks", N_("Inbox"), "inbox"),
    Place("/console/requests", N_("My requests"), "file"),
    Place("/console/notifications", N_("Notifications"), "bell"),
)
PERSONAL = Section(
    N_("You"),
    (
        Place("/console/delegations", N_("Delegation"), "swap"),
        Place("/console/preferences", N_("Preferences"), "sliders"),
        Place("/console/profile", N_("Profile"), "globe"),
    ),
)


def sections_for(caller: Caller, sections: Iterable[Section]) -> list[Section]:
    def permitted(section: Section) -> tuple[Place, ...]:
        return tuple(p for p in section.places if not p.permission or caller.can(p.permission))

    return [replace(s, places=places) for s in sections if (places := permitted(s))]


def place_of(url: URL, sections: Iterable[Section]) -> Place | None:
    places = [*DAILY, *(place for section in sections for place in section.places)]
    within = [place for place in places if place.holds(url)]
    return max(within, key=lambda place: len(place.path), default=None)
