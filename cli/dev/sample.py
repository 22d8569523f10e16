"""The sample tenant, loaded through the same operations as any other."""

import shlex
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import sqlalchemy as sa
import yaml
from PIL import Image, ImageDraw

from cli.dev import history
from cli.dev.folder import default_data_dir
from ntf.access.permissions import Caller
from ntf.brand.logos import put_logo
from ntf.db import Tx
from ntf.directory import tables, units
from ntf.directory.fields.attributes import FieldChange
from ntf.directory.fields.person_fields import put_field
from ntf.directory.hours.calendars import put_calendar
from ntf.directory.hours.working_time import Calendar
from ntf.directory.models import PersonChange
from ntf.directory.people import put_person
from ntf.directory.scim import groups
from ntf.directory.scim.mapping import ScimSettings
from ntf.directory.scim.users import Users
from ntf.directory.settings import patch_settings
from ntf.errors import Conflict
from ntf.runtime import Runtime
from ntf.tenants import NewTenant, create_tenant
from ntf.values import Model

TENANT = "acme"
_HOST_APP = "http://127.0.0.1:8100"  # Where examples/host_app listens.


class Sample(Model):
    name: str
    colour: str
    timezone: str
    currency: str
    calendars: dict[str, Calendar]
    people: dict[str, PersonChange]
    person_fields: dict[str, FieldChange]
    attributes: dict[str, dict[str, str]]
    departments: dict[str, units.DepartmentChange]
    projects: dict[str, units.ProjectChange]


async def load_directory(runtime: Runtime, key: str = TENANT) -> bool:
    """Says whether it loaded anything: a tenant that has people is left as its user made it."""
    sample = Sample.parse(yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()))
    with suppress(Conflict):
        tenant = NewTenant(key=key, name=sample.name, timezone=sample.timezone)
        await create_tenant(runtime.db, tenant)
    async with runtime.db.tenant(key) as tx:
        if await tx.first(sa.select(tables.people.c.id).limit(1)):
            return False
        await _fill(tx, sample)
    return True


async def load(runtime: Runtime, progress: Callable[[str], None]) -> None:
    """Needs a running worker."""
    if await load_directory(runtime):
        progress(f"Loading the sample tenant, {TENANT}")
        await history.load(runtime, TENANT)


async def _fill(tx: Tx, sample: Sample) -> None:
    operator = Caller.operator(tx.tenant)
    own = {"currency": sample.currency, "brand.colour": sample.colour}
    await patch_settings(tx, operator, own | {"embed.origins": [_HOST_APP]})
    await put_logo(tx, operator, _logo(sample))
    for location, calendar in sample.calendars.items():
        await put_calendar(tx, operator, location, calendar)
    for id, person in sample.people.items():
        reachable = {
            "email": f"{id}@{tx.tenant}.example",
            "timezone": sample.calendars[person.location or "default"].timezone,
        }
        await put_person(tx, operator, id, person.model_copy(update=reachable))
    for key, field in sample.person_fields.items():
        await put_field(tx, operator, key, field)
    for id, values in sample.attributes.items():
        await put_person(tx, operator, id, PersonChange(attributes=values))
    for key, department in sample.departments.items():
        await units.departments.put(tx, operator, key, department.model_copy(update={"name": key}))
    for key, project in sample.projects.items():
        await units.projects.put(tx, operator, key, project)
    await _provision_finance(tx)


def _logo(sample: Sample) -> bytes:
    """The first letter of its name, on its colour."""
    image, png = Image.new("RGB", (120, 120), sample.colour), BytesIO()
    ImageDraw.Draw(image).text((60, 60), sample.name[0], "white", anchor="mm", font_size=88)
    image.save(png, "PNG")
    return png.getvalue()


async def _provision_finance(tx: Tx) -> None:
    """As an identity provider would, so that its pages have something to show."""
    operator, finance = Caller.operator(tx.tenant), {"roles": [{"role": "finance_admin"}]}
    users = Users(tx, operator, ScimSettings(), {})
    names = [f"{id}@{tx.tenant}.example" for id in ("fay", "finn")]
    members = [await users.create({"userName": name}) for name in names]
    group = await groups.create(tx, operator, groups.GroupNames(displayName="Finance admins"))
    await groups.set_members(tx, operator, group, members)
    await groups.put_roles(tx, operator, group, groups.GroupRoles.parse(finance))


def first_steps(url: str, data_dir: Path) -> str:
    """Commands that work as printed in any other terminal."""
    program = Path(sys.executable).with_name("ntf")
    ntf = "ntf" if shutil.which("ntf") or not program.exists() else shlex.quote(str(program))
    settings = ""
    if data_dir != default_data_dir().resolve():
        settings = f"  set -a; . {shlex.quote(str(data_dir / 'env'))}; set +a\n"
    return f"""\
Try it: open the console as Eve and ask for leave, then approve it as Max, her manager.
Or, in another terminal:

{settings}  curl -s {url}/v1/ntf/instances -H 'Content-Type: application/json' \\
    -H "Authorization: Bearer $({ntf} token --tenant {TENANT} --person eve)" \\
    -d '{{"request_type": "leave", "subject": "first",
         "requester": "eve", "context": {{"days": 2}}}}'

Max's e-mail then arrives in the mailbox above."""
