"""What an export leaves out.

A column might hold a secret if its name suggests one, or if its type can hide anything. Each such
column must be classified here, or no export is made.
"""

import re
from collections.abc import Mapping

_SUGGESTIVE_NAME = re.compile(r"secret|seal|token|hash|key|pass|credential|code|private|url")
_OPAQUE_TYPE = re.compile(r"bytea|json")

TABLES_LEFT_OUT = {
    "attachment_parts",  # Exported as files.
    "sign_in_links",
    "stored_answers",  # An answer may hold a token.
}

SECRET = {
    "awaited_receipts": {"address"},  # a push token
    "devices": {"token"},
    "oidc_providers": {"sealed_secret"},
    "phones": {"code_hash"},
    "tokens": {"hash"},
    "webhook_endpoints": {"secret", "old_secrets"},
}

# The SQL for the part that is safe.
PARTLY_SECRET = {
    "channel_setups": {
        "accounts": "(SELECT jsonb_agg(a - 'sealed') FROM jsonb_array_elements(accounts) a)"
    },
    # Many receivers take a credential in the path or the query.
    "webhook_endpoints": {
        "url": r"regexp_replace(url, '^([^/]*//)([^/?#]*@)?([^/?#]*).*$', '\1\3')"
    },
}

HARMLESS = {
    "account_paces": {"ledger"},
    "audit": {"details"},
    "calendars": {"calendar"},
    "chains": {"chain"},
    "commands": {"refusal", "unkeyed"},
    "comments": {"key", "private"},
    "deliveries": {"content", "events", "memo"},  # Links are signed only as a message leaves.
    "departments": {"key"},
    "instances": {"barred_by_step", "state"},
    "logos": {"png"},
    "notice_occurrences": {"key"},
    "notice_overrides": {"wording"},
    "notice_preferences": {"preferences"},
    "notice_requests": {"body", "problems", "repeat_key"},
    "notices": {"actions", "collapse_key", "explanation"},
    "oidc_providers": {"secrets_version"},
    "outbox": {"body", "outcome"},
    "person_attributes": {"value"},
    "person_fields": {"key"},
    "phones": {"codes_sent_at"},
    "projects": {"key"},
    "proposals": {"changes", "result", "timetables"},
    "request_types": {"cancel_window", "context_schema", "key", "lines", "url"},
    "scim_groups": {"roles"},
    "scim_pending": {"key"},
    "scim_settings": {"settings"},
    "scim_users": {"granted", "resource"},  # A password is dropped unread.
    "subscriptions": {"recipients"},
    "tasks": {"group"},
    "tenants": {"settings"},
    "timeline": {"context", "group", "lines", "phrase"},
}


def unclassified(tables: Mapping[str, Mapping[str, str]]) -> list[str]:
    """Takes each table's columns, with their SQL types."""
    return [
        f"{table}.{column}"
        for table, columns in tables.items()
        if table not in TABLES_LEFT_OUT
        for column, kind in columns.items()
        if _SUGGESTIVE_NAME.search(column) or _OPAQUE_TYPE.match(kind)
        if not any(column in known.get(table, ()) for known in (SECRET, PARTLY_SECRET, HARMLESS))
    ]
