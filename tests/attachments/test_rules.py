import pytest

from ntf.attachments.rules import OPAQUE, clean_name, media_type_of
from ntf.forms import FormField, read_form, write_form
from ntf.schemas import texts_with_format
from tests.support.files import FILE, PNG


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("C:\\Users\\eve\\बिल 1.pdf", "बिल 1.pdf"),
        ("../../bill.pdf", "bill.pdf"),
        ("bill\u202efdp.exe", "billfdp.exe"),
        ("a\r\nSet-Cookie: b", "aSet-Cookie: b"),
        ("cafe\u0301\udc80.png", "café?.png"),
        ("<b>.png", "<b>.png"),
        (" ", "file"),
        ("x" * 300 + ".pdf", "x" * 179 + "…" + "x" * 16 + ".pdf"),
    ],
)
def test_a_name_keeps_what_a_reader_should_see(given, kept):
    assert clean_name(given) == kept


@pytest.mark.parametrize(
    ("start", "kind"),
    [
        (PNG, "image/png"),
        (b"\xff\xd8\xff\xe1", "image/jpeg"),
        (b"RIFF\n\0\0\0WEBPVP8", "image/webp"),
        (b"%PDF-1.7", "application/pdf"),
        (b"<html>%PDF-1.7", OPAQUE),
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", OPAQUE),
    ],
)
def test_only_images_and_pdfs_have_a_type(start, kind):
    assert media_type_of(start) == kind


@pytest.mark.parametrize(
    ("field", "value", "found"),
    [
        ({"$ref": "#/$defs/file"}, "a", "c.f"),
        ({"anyOf": [FILE, {"type": "null"}]}, "a", "c.f"),
        ({"if": {"const": "a"}, "then": FILE}, "a", "c.f"),
        (
            {"items": {"properties": {"r": {"allOf": [FILE]}}}},
            [{}, {"r": "a", "s": "b"}],
            "c.f.1.r",
        ),
        ({"prefixItems": [{}], "items": FILE}, ["b", "a"], "c.f.1"),
        ({"properties": {"s": {}}, "additionalProperties": FILE}, {"s": "b", "r": "a"}, "c.f.r"),
        ({"patternProperties": {"^r": FILE}}, {"s": "b", "r": "a"}, "c.f.r"),
    ],
)
def test_a_file_is_found_however_the_schema_declares_it(field, value, found):
    schema = {"$defs": {"file": FILE}, "properties": {"f": field}}
    assert texts_with_format(schema, {"f": value, "g": "b"}, "attachment", "c") == {found: "a"}


def test_the_builder_writes_files_at_the_top_and_in_a_line():
    receipt = FormField("receipt", "Receipt", "file")
    fields = [
        FormField("bills", "Bills", "files", required=True),
        FormField("lines", "Lines", "table", columns=(receipt,)),
    ]
    schema = write_form(None, fields)
    assert read_form(schema) == fields
    assert schema["properties"]["bills"]["minItems"] == 1
    assert schema["properties"]["lines"]["items"]["properties"]["receipt"]["format"] == "attachment"
