"""Which source answers a request."""
