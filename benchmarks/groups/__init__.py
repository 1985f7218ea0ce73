"""One module per group, found by name. Each has a docstring and `run(lab)`, which yields its `Result`s."""
