"""Which roles hold which permissions over the whole tenant.

What people may do for themselves, their team or their grant's scope needs no permission here:
each feature works that out from the directory.
"""

from dataclasses import dataclass
from enum import StrEnum

from ntf.errors import Forbidden
from ntf.phrases import Phrase
from ntf.tenant_settings import TenantSettings


class Permission(StrEnum):
    TASK_REASSIGN = "ntf.task.reassign"
    INSTANCE_READ = "ntf.instance.read"
    INSTANCE_WRITE = "ntf.instance.write"
    REQUEST_TYPE_MANAGE = "ntf.request_type.manage"
    WORKFLOW_MANAGE = "ntf.workflow.manage"
    DELEGATION_READ = "ntf.delegation.read"
    DELEGATION_MANAGE = "ntf.delegation.manage"
    TEMPLATE_MANAGE = "ntf.template.manage"
    WEBHOOK_MANAGE = "ntf.webhook.manage"
    REPORT_READ = "ntf.report.read"
    AUDIT_READ = "ntf.audit.read"
    TENANT_MANAGE = "ntf.tenant.manage"
    NOTIFY = "ntf.notice.send"
    DIRECTORY_WRITE = "ntf.directory.write"
    TOKEN_ISSUE = "ntf.token.issue"


_READER = {Permission.INSTANCE_READ, Permission.REPORT_READ, Permission.AUDIT_READ}
_ADMIN = _READER | {Permission.TENANT_MANAGE, Permission.DIRECTORY_WRITE}

OWNER = "org_owner"
AUDITOR = "auditor"
ADMIN_ROLES = ("hr_admin", OWNER)

_ROLES = {
    "org_owner": _ADMIN | {Permission.WEBHOOK_MANAGE},
    "hr_admin": _ADMIN
    | {
        Permission.TASK_REASSIGN,
        Permission.REQUEST_TYPE_MANAGE,
        Permission.WORKFLOW_MANAGE,
        Permission.DELEGATION_READ,
        Permission.DELEGATION_MANAGE,
        Permission.TEMPLATE_MANAGE,
    },
    AUDITOR: _READER | {Permission.DELEGATION_READ},
}

# Granting a person a role of one of these names gives them nothing.
SERVICE_ROLES = _ROLES | {
    "module": {
        Permission.INSTANCE_READ,
        Permission.INSTANCE_WRITE,
        Permission.REQUEST_TYPE_MANAGE,
        Permission.NOTIFY,
    },
    "directory": {Permission.DIRECTORY_WRITE},
    "identity": {Permission.TOKEN_ISSUE},
}


@dataclass(frozen=True, slots=True)
class Grant:
    role: str
    location: str = ""
    department: str = ""

    def covers(self, location: str | None, department: str | None) -> bool:
        return self.location in ("", location) and self.department in ("", department)


@dataclass(frozen=True, slots=True)
class Caller:
    """An authenticated person or service of one tenant."""

    tenant: str
    person: str | None = None
    service: str | None = None
    grants: tuple[Grant, ...] = ()
    own_auditor_role: bool = False  # The tenant means something else by it: see `auditors`.
    issuers: tuple[str, ...] = ()  # The names of whoever issued the token, and theirs in turn.
    seconded: bool = False  # A second admin has approved what this caller is doing.

    @classmethod
    def operator(cls, tenant: str) -> "Caller":
        """Whoever runs an `ntf` command, and so already holds the database."""
        return cls(tenant, grants=tuple(Grant(role) for role in SERVICE_ROLES))

    @property
    def name(self) -> str:
        """How the audit log and the timeline name this caller."""
        return self.person or (f"service:{self.service}" if self.service else "operator")

    @property
    def issuing_people(self) -> list[str]:
        """Others who could be the one that is really using this key or token."""
        return [by for by in self.issuers if by != self.person and not by.startswith("service:")]

    def holds(self, role: str) -> bool:
        return any(grant.role == role for grant in self.grants)

    def can(self, permission: Permission) -> bool:
        roles = _ROLES if self.person else SERVICE_ROLES
        # An auditor reads everything, which whoever granted it for one place did not mean.
        audits = Grant(AUDITOR) in self.grants and not (self.person and self.own_auditor_role)
        held = (grant.role for grant in self.grants if grant.role != AUDITOR or audits)
        return any(permission in roles.get(role, ()) for role in held)

    def require(self, permission: Permission) -> None:
        if not self.can(permission):
            message = Phrase("This needs the permission %(permission)s.", permission=permission)
            raise Forbidden(message, permission=permission)

    def require_seconded(self, settings: TenantSettings) -> None:
        """For whatever changes which chain is in force. Ways in call `proposals.gate` first."""
        if settings.publishing_second_admin and not self.seconded:
            message = Phrase("A second admin must approve this.")
            raise Forbidden(message, code="second_admin_required")

    def require_person(self) -> str:
        if self.person is None:
            raise Forbidden("Only a person can do this, not a service.", code="person_required")
        return self.person
