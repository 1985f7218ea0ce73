"""The HTTP plumbing that the three functions share, on plain ASGI."""
