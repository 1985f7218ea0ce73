"""metafed measured side by side with direct access and with other proxies. Run with `python -m benchmarks`."""
