import asyncio

from typer.testing import CliRunner

from cli.main import app


async def ntf(runtime, *arguments):
    """Runs a command in this process, against the runtime's database. Refusals are raised."""
    config = runtime.config
    env = {
        "NTF_DATABASE_URL": config.database_url,
        "NTF_DATABASE_OWNER_URL": config.database_owner_url,
        "NTF_SECRET": config.secret.get_secret_value(),
        "NTF_OTHER_SECRET": config.other_secret and config.other_secret.get_secret_value(),
        "TEMPORAL_ADDRESS": runtime.temporal.service_client.config.target_host,
        "TEMPORAL_NAMESPACE": runtime.temporal.namespace,
    }
    words = [str(argument) for argument in arguments]
    return await asyncio.to_thread(CliRunner().invoke, app, words, env=env, catch_exceptions=False)
