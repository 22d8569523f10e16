"""A person's own devices and phone number."""

from uuid import UUID

from api.deps import Authenticated, Bearer, TenantTx
from api.etags import ETag, IfMatch
from api.routing import Router
from ntf import editables
from ntf.channels.models import Code, Device, DeviceInput, OptIn, Phone
from ntf.channels.recipients import devices, phones
from ntf.paging import Page

router = Router(tags=["devices"])


@router.get("/devices")
async def list_devices(tx: TenantTx, caller: Authenticated) -> Page[Device]:
    return Page(items=await devices.list_devices(tx, caller))


@router.post("/devices", status_code=201)
async def register_device(tx: TenantTx, caller: Authenticated, device: DeviceInput) -> Device:
    return await devices.register_device(tx, caller, device)


@router.delete("/devices/{id}", status_code=204)
async def remove_device(tx: TenantTx, caller: Authenticated, id: UUID) -> None:
    await devices.remove_device(tx, caller, id)


@router.get("/phone")
async def get_phone(tx: TenantTx, caller: Authenticated, etag: ETag) -> Phone:
    return etag.sent_with(await phones.get_phone(tx, caller))


@router.post("/phone/send-code", status_code=204)
async def send_phone_code(credentials: Bearer) -> None:
    await phones.send_code(credentials.runtime, await credentials.caller())


@router.post("/phone/verify")
async def confirm_phone_code(credentials: Bearer, body: Code) -> Phone:
    return await phones.confirm_code(credentials.runtime, await credentials.caller(), body.code)


@router.put("/phone/whatsapp")
async def set_whatsapp_opt_in(
    tx: TenantTx, caller: Authenticated, body: OptIn, etag: IfMatch
) -> Phone:
    await etag.check(tx, caller, editables.phone(caller))
    return etag.sent_with(await phones.set_whatsapp_opt_in(tx, caller, body.opt_in))
