"""PgBouncer in transaction mode, in front of the suite's PostgreSQL."""

import os
import shutil
import socket

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from cli.dev.servers.ports import HOST
from cli.dev.servers.server import Server

PROGRAM = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


class PgBouncer(Server):
    name = "PgBouncer"

    def __init__(self, data_dir, stack):
        super().__init__(data_dir)
        self.port = stack.ports.reserve()
        password = conninfo_to_dict(stack.owner_url)["password"]
        (data_dir / "users").write_text(f'"ntf" "{password}"\n"postgres" "{password}"\n')
        # Few sessions, taken in rotation, so that whatever leans on one soon meets another.
        (data_dir / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={HOST} port={stack.postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 12\nserver_round_robin = 1\n"
        )

    def pooled(self, url):
        return make_conninfo(url, port=self.port)

    def command(self):
        # It refuses root, as PostgreSQL does.
        unshare = ["unshare", "--user", "--map-user=65534", "--map-group=65534"]
        return [*(unshare if os.geteuid() == 0 else ()), PROGRAM, "pgbouncer.ini"]

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0
