import gc

import pytest

from ntf import temporal
from ntf_client import Approvals, OutcomeUnknown


async def test_a_start_that_fails_is_reported_to_the_caller_alone(stack, caplog):
    client = await temporal.connect(stack.temporal_address, "misspelt")

    with pytest.raises(OutcomeUnknown):
        await Approvals(client, "acme", "leave", timeout=0.5).start("1", requester="eve")

    gc.collect()
    assert "never retrieved" not in caplog.text
