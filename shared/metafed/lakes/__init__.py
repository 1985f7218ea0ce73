"""Lakes: what a scan finds in their assets, and how it is stored and shown."""
