import pytest
import sqlalchemy as sa
from alembic import command

from ntf.db import migrate
from ntf.sign_in.rules import GOOGLE, objection_to_email
from tests.support.installation import new_installation

ENTRA = "https://login.microsoftonline.com/0a1b/v2.0"
OKTA = "https://acme.okta.example"


@pytest.mark.parametrize(
    ("issuer", "claims", "trusted", "objection"),
    [
        (OKTA, {"email_verified": True}, False, None),
        (OKTA, {"email_verified": "true"}, False, None),
        (OKTA, {}, False, "email_verified"),
        (OKTA, {"email_verified": None}, False, "email_verified"),
        (OKTA, {}, True, None),
        (OKTA, {"email_verified": "False"}, True, "has not verified"),
        (ENTRA, {"xms_edov": True}, False, None),
        (ENTRA, {"xms_edov": "1"}, False, None),
        (ENTRA, {"xms_edov": False, "email_verified": True}, False, "has not verified"),
        (ENTRA, {"email_verified": True}, True, "xms_edov"),
        ("https://sts.windows.net/0a1b/", {}, True, "xms_edov"),
        (GOOGLE, {"email": "Eve@Gmail.com"}, False, None),
        (GOOGLE, {"email_verified": True, "hd": "acme.example"}, False, None),
        (GOOGLE, {"email_verified": True}, True, "yours is neither"),
        (GOOGLE, {"hd": "acme.example"}, False, "yours is neither"),
        (GOOGLE, {"email": "eve@notgmail.com", "email_verified": True}, False, "yours is neither"),
    ],
)
def test_an_address_counts_only_when_its_provider_vouches(issuer, claims, trusted, objection):
    found = objection_to_email(issuer, {"email": "eve@acme.example"} | claims, trusted)
    assert objection in found if objection else found is None


async def test_the_upgrade_keeps_trusting_only_providers_that_may_have_no_proof_to_give(stack):
    url = (await new_installation(stack))["NTF_DATABASE_OWNER_URL"]
    saved = [(OKTA, None), (OKTA, "staff_id"), (ENTRA, None), (GOOGLE, None)]
    saved += [("https://sts.windows.net/0a1b/", None)]
    with migrate.as_owner(url) as connection:
        connection.execute(sa.text("CREATE SCHEMA ntf"))
        command.upgrade(migrate.alembic_config(connection), "0009")
        connection.execute(
            sa.text("INSERT INTO ntf.oidc_providers VALUES (:n, :issuer, '', '', '', :claim)"),
            [{"n": str(n), "issuer": one[0], "claim": one[1]} for n, one in enumerate(saved)],
        )

    migrate.upgrade(url)

    with migrate.as_owner(url) as connection:
        trusted = sa.text("SELECT issuer, person_claim FROM ntf.oidc_providers WHERE trust_email")
        assert connection.execute(trusted).all() == [(OKTA, None)]
