"""Microsoft Teams, through an Azure Bot that belongs to the tenant."""
