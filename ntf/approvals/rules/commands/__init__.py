"""What approvers, requesters and admins can ask of an instance."""
