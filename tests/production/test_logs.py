import json
import logging

from ntf.errors import Unavailable
from ntf.observability.logs import JsonFormatter


def test_a_logged_error_keeps_its_place_and_cause_but_no_foreign_message(caplog):
    address = "eve" + "@example.com"
    try:
        try:
            raise KeyError(address)
        except KeyError as error:
            raise Unavailable("Try again.") from error
    except Unavailable:
        logging.getLogger("ntf").exception("Two\nlines", extra={"tenant": "acme", "level": "?"})

    line = JsonFormatter().format(caplog.records[0])
    logged = json.loads(line)

    assert "\n" not in line
    assert address not in line
    assert (logged["level"], logged["tenant"]) == ("ERROR", "acme")
    assert logged["error"]["message"] == "Try again."
    assert logged["error"]["cause"]["type"] == "builtins.KeyError"
    assert __file__ in logged["error"]["cause"]["stack"][0]
