"""The API that manages federations and their sources."""
