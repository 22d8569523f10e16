"""The e-mail that holds a sign-in link."""

from contextlib import suppress
from urllib.parse import urlencode

from api.console.visits import GuestVisit
from ntf.brand.models import Brand
from ntf.channels.provider import Message
from ntf.directory import names
from ntf.errors import NotFound
from ntf.ids import new_id
from ntf.notices.sending.content import Link
from ntf.notices.sending.emails import lay_out_link
from ntf.sign_in import links


async def mail_links(visit: GuestVisit, tenant: str, address: str, onward: str) -> None:
    """One to each person who has the address, in their language. `onward` is where it leads."""
    with suppress(NotFound):
        async with visit.runtime.db.tenant(tenant) as tx:
            issued = await links.issue(tx, address)
            profiles = [await names.profile_of(tx, link.person) for link in issued]
            brand = await Brand.load(tx, for_mail=True)
        for link, profile in zip(issued, profiles, strict=True):
            visit.speak_to(tx, profile)
            query = urlencode({"tenant": tx.tenant, "code": link.code, "next": onward})
            url = f"{visit.runtime.config.url.rstrip('/')}/console/sign-in/confirm?{query}"
            title = visit.gettext("Sign in to %(organisation)s", organisation=tx.tenant_name)
            body = visit.gettext(
                "This link signs you in as %(name)s. It works once, for 15 minutes. "
                "If you did not ask for it, you can ignore this e-mail.",
                name=link.name,
            )
            button = Link(label=visit.gettext("Sign in"), url=url)
            email = lay_out_link(title, body, button, brand, visit.formats.locale.language)
            message = Message(
                id=str(new_id()),
                tenant=tx.tenant,
                type="ntf.sign_in",
                address=link.email,
                title=title,
                body=email.text,
                html=email.html,
                logo=brand.logo_in_mail,
            )
            await links.send(visit.runtime, link, message)
