from metafed_cli.main import main

main(prog_name="metafed")
