"""The screens of HR admins and org owners, under /console/admin."""

from api.console.admin import brand, keys, reports, settings
from api.console.admin.approvals import attention, chains, designer, moves, replays
from api.console.admin.audit import log, record
from api.console.admin.directory import calendars, fields, imports, people, scim, units
from api.console.admin.messages import channels, history, subscriptions, webhooks, wording
from api.console.admin.types import builder, rules
from api.console.language import N_
from api.console.navigation import Place, Section
from ntf.access.permissions import Permission

ROUTERS = [
    *(builder.router, rules.router),
    *(reports.router, attention.router, chains.router, designer.router),
    *(replays.router, moves.router),
    *(wording.router, subscriptions.router, channels.router, history.router, webhooks.router),
    *(people.router, fields.router, imports.router, scim.router, units.router),
    *(settings.router, brand.router, calendars.router, keys.router, log.router, record.router),
]


def _place(path: str, label: str, icon: str, needs: Permission = Permission.TENANT_MANAGE) -> Place:
    return Place(f"/console/admin/{path}", label, icon, needs)


SECTIONS = [
    Section(
        N_("Approvals"),
        (
            Place(
                "/console/requests?mine=false", N_("All requests"), "file", Permission.AUDIT_READ
            ),
            _place("reports", N_("Reports"), "chart", Permission.REPORT_READ),
            _place("attention", N_("Needs attention"), "alert"),
            _place("chains", N_("Approval chains"), "chain", Permission.INSTANCE_READ),
        ),
    ),
    Section(
        N_("Messages"),
        (
            _place("notices", N_("Notices"), "pencil"),
            _place("channels", N_("Channels"), "mail"),
            _place("history", N_("Delivery history"), "send"),
            _place("webhooks", N_("Webhooks"), "plug", Permission.WEBHOOK_MANAGE),
        ),
    ),
    Section(
        N_("Organisation"),
        (
            _place("people", N_("People"), "people"),
            _place("settings", N_("Settings"), "shield"),
            _place("audit", N_("Audit log"), "list", Permission.AUDIT_READ),
        ),
    ),
]
