"""The settings that point NTF's processes at the embedded servers."""

import os

from cli.dev.folder import kept_secret
from cli.dev.servers.ports import HOST
from cli.dev.stack import Stack


def variables_for(stack: Stack) -> dict[str, str]:
    variables = {
        "NTF_SECRET": kept_secret(stack.data_dir / "secret"),
        "NTF_SMTP_URL": f"smtp://{HOST}:{stack.smtp_port}",
        "NTF_MAILPIT_URL": stack.mailpit_url,
        "NTF_ALLOWED_NETWORKS": "127.0.0.0/8,::1/128",
    }
    if stack.postgres in stack.servers:
        variables["NTF_DATABASE_URL"] = stack.database_url
        variables["NTF_DATABASE_OWNER_URL"] = stack.owner_url
    if stack.temporal in stack.servers:
        variables["TEMPORAL_ADDRESS"] = stack.temporal_address
        variables["TEMPORAL_NAMESPACE"] = stack.temporal_namespace
        # The user's own profile may turn on TLS, or name another cluster.
        variables["TEMPORAL_CONFIG_FILE"] = os.devnull
        variables["NTF_TEMPORAL_UI_URL"] = stack.temporal_ui_url
    return variables
