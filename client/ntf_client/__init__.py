"""What a module imports to start approvals and send notices through NTF."""
