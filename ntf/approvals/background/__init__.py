"""What the outbox and the scheduled repair do for approvals."""
