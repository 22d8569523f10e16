"""Figures about approvals and deliveries, worked out from their tables when asked for."""
