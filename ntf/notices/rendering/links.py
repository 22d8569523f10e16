"""Where a notice about a task or a request leads, beyond the console. Pure."""

from collections.abc import Mapping
from typing import Any

from ntf.approvals.chains.proposals import PROPOSAL
from ntf.tenant_settings import TenantSettings
from ntf.values import host_links

INBOX = "/console/tasks"
TASK = "/console/tasks/{{ data.task_id }}"
REQUEST = "/console/requests/{{ data.instance_id }}"


def in_host(
    settings: TenantSettings, destination: str | None, data: Mapping[str, Any]
) -> str | None:
    """The tenant's own page in place of this one of the console, if it has one."""
    if data.get("request_type") == PROPOSAL:
        return None  # Only the console shows what a proposal would change.
    own = {INBOX: settings.links_inbox, TASK: settings.links_task, REQUEST: settings.links_request}
    return host_links.fill(own.get(destination or ""), data)
