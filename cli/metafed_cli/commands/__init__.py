"""One module per command, named after it. Each imports what it needs when it runs, so `--help` stays quick."""
