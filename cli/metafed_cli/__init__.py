"""The `metafed` command."""
