"""`serve` starting with a config file after changes through the API."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metafed.config.difference import differences
from metafed.config.merge import merge
from metafed.config.model import Config
from tests.registry.support import ANY_VERSION, Api, hive, nowhere
from tests.testbed.process import ChildFailed
from tests.testbed.server import Metafed, hive_federation

MAIN = "/v1/federations/main"


def test_both_sides_are_kept_and_a_conflict_stops_the_start(tmp_path):
    arguments = []
    server = Metafed(hive_federation(a=nowhere(), b=nowhere()), tmp_path, arguments)
    api, (a, b) = Api(server.http_port), server.config["federations"]["main"]["sources"]
    with server:
        assert api("PUT", f"{MAIN}/ranks", {"a": 5}, ANY_VERSION).status == 200
        b["rank"] = 3
        server.restart()
        assert api("GET", f"{MAIN}/ranks").body == {"b": 3, "a": 5}
        assert "From the config file: ~ main.sources.b.rank: 2 -> 3" in server.log()
        assert "Changed through the API and kept, unlike the config file: ~ main.sources.a.rank: 1 -> 5" in server.log()

        a["rank"] = 7
        with pytest.raises(ChildFailed, match=r"a\.rank: in the file 7; through the API 5\n.*--prefer file"):
            server.restart()
        arguments += ["--prefer", "api"]
        server.start()
        assert api("GET", f"{MAIN}/ranks").body == {"b": 3, "a": 5}
        assert "Settled by --prefer api: main.sources.a.rank" in server.log()


def test_a_file_that_points_serve_at_itself_stops_the_start(tmp_path):
    server = Metafed({}, tmp_path)
    server.config = hive_federation(loop=server.thrift_uri)
    with pytest.raises(ChildFailed, match="this metafed's own address"):
        server.start()


def main(**sources):
    written = [hive("thrift://localhost:1", name=name) | settings for name, settings in sources.items()]
    return Config.model_validate({"federations": {"main": {"sources": written}}}).federations


ONE, TWO = {"rank": 1}, {"rank": 2}


@pytest.mark.parametrize(
    ("file", "api", "expected"),
    [
        (main(a=ONE), main(a=ONE, b=TWO), main(a=ONE, b=TWO)),
        (main(a=ONE), main(), main()),
        (main(), main(a=ONE, b=TWO), main(b=TWO)),
        (main(a=TWO), main(a=TWO), main(a=TWO)),
        (main(a=TWO), main(a=ONE | {"prefix": "p_"}), main(a=TWO | {"prefix": "p_"})),
        (main(a=ONE), {}, {}),
    ],
)
def test_a_change_on_one_side_wins(file, api, expected):
    assert merge(main(a=ONE), file, api, "file") == (expected, [])


@pytest.mark.parametrize(
    ("file", "api", "named"),
    [
        (main(a=TWO), main(a={"rank": 3}), "main.sources.a.rank:"),
        (main(), main(a=TWO), "main.sources.a:"),
        (main(a=TWO), {}, "main:"),
        (main(a=ONE, b=TWO), main(a=ONE, b=TWO | {"prefix": "p_"}), "main.sources.b:"),
        (main(a=ONE, b=TWO), main(a=ONE, c=TWO), "already has rank 2"),
    ],
)
def test_a_conflict_is_named_and_the_preferred_side_settles_it(file, api, named):
    for side, expected in (("file", file), ("api", api)):
        federations, (conflict,) = merge(main(a=ONE), file, api, side)
        assert federations == expected
        assert named in conflict


def test_the_default_federation_is_a_setting_too():
    one, two = main()["main"], main(a=ONE)["main"]
    merged = merge({"x": one, "y": one}, {"x": two, "y": one}, {"y": one, "x": one}, "file")
    assert (list(merged.federations.items()), merged.conflicts) == ([("y", one), ("x", two)], [])


@st.composite
def federations(draw):
    names = draw(st.lists(st.sampled_from("ab"), unique=True))
    ranks = draw(st.permutations([1, 2, 3]))
    prefixes = st.sampled_from(["", "p_", "q_"])
    return main(**{name: {"rank": rank, "prefix": draw(prefixes)} for name, rank in zip(names, ranks, strict=False)})


@given(federations(), federations(), federations())
def test_without_a_conflict_neither_side_loses_a_change(last, file, api):
    merged = merge(last, file, api, "file")
    assert bool(merged.conflicts) == bool(merge(last, api, file, "file").conflicts)
    for side in () if merged.conflicts else (file, api):
        changed = {found.place for found in differences(last, side)}
        undone = {found.place for found in differences(side, merged.federations)}
        assert not any(place[: len(other)] == other[: len(place)] for place in changed for other in undone)
    assert merge(file, file, merged.federations, "file") == (merged.federations, [])
