"""Knowing the installation's secret, and whether a provider's e-mail addresses can be trusted."""

from ntf.db.migrations.helpers import run

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    run("""
        CREATE TABLE ntf.secret_check (
            single boolean PRIMARY KEY DEFAULT true CHECK (single),
            sealed text NOT NULL
        );
        GRANT SELECT, INSERT, UPDATE ON ntf.secret_check TO ntf_service;
    """)
    # A provider that is in use may never say whether an address is verified, and its people must
    # not be locked out. Entra ID and Google do say, and are known to pass on unverified addresses.
    run("""
        ALTER TABLE ntf.oidc_providers ADD trust_email boolean NOT NULL DEFAULT false;
        UPDATE ntf.oidc_providers SET trust_email = true
        WHERE coalesce(person_claim, 'email') = 'email'
          AND issuer !~* '^https://([^/]+[.])?(accounts.google.com|microsoftonline.(com|us|cn)|'
                         'sts.windows.net|sts.chinacloudapi.cn|ciamlogin.com)(/|$)';
    """)
