"""The screens of requesters and approvers."""
