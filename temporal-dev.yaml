# The Temporal server that `ntf dev`, `ntf demo` and the tests embed. It is read at every start.

namespace: default

# How long closed workflows stay in the web UI. The lasting record is in PostgreSQL.
retention: 72h

# Operators filter on these in the web UI. A production namespace needs the same four.
search_attributes:
  NtfTenant: Keyword
  NtfRequestType: Keyword
  NtfStatus: Keyword
  NtfAttention: Keyword

sqlite_pragmas:
  journal_mode: WAL

# Temporal's dynamic configuration, by key.
dynamic_config:
  # An erased person's history goes at once, not at a checkpoint up to a minute later. What the
  # default waits for is archiving and child workflows, and there are none here.
  history.transferProcessorEnsureCloseBeforeDelete: false
