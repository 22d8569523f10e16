"""Made-up receipts for the sample tenant's claims."""

from io import BytesIO
from typing import Any

from ntf.access.permissions import Caller
from ntf.attachments import storage
from ntf.runtime import Runtime


async def with_receipts(
    runtime: Runtime, claimant: Caller, lines: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Uploads one for each line."""
    supported = []
    for line in lines:
        pdf = pdf_of("A sample receipt", line["item"], f"INR {line['amount']:,}")
        file = await storage.store(runtime, claimant, f"{line['item']}.pdf", BytesIO(pdf))
        supported.append(line | {"receipt": str(file.id)})
    return supported


def pdf_of(*lines: str) -> bytes:
    """One small page of ASCII text."""
    text = " ".join(f"<{line.encode().hex()}> '" for line in lines)
    drawing = f"BT /F 14 Tf 28 TL 30 150 Td {text} ET"
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    objects = (
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1/MediaBox[0 0 320 170]>>",
        f"<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F{font}>>>>>>",
        f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
    )
    body, index = "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{index}trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode()
