import pytest
from click.testing import CliRunner

from metafed_cli.main import main


@pytest.fixture
def metafed():
    """Runs the command. Keywords are environment variables."""

    def run(*arguments, **env):
        unset = dict.fromkeys(["METAFED_URL", "METAFED_TOKEN", "METAFED_REGISTRY_TOKEN", "METAFED_PLATFORM_TOKEN"])
        return CliRunner().invoke(main, list(map(str, arguments)), env=unset | env, catch_exceptions=False)

    return run
