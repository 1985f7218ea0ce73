"""Apache Iceberg's catalog suites, run by the Maven module in tests/conformance/iceberg."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from tests.testbed.iceberg_rest import require_maven
from tests.testbed.jvm import QUICK_START, SMALL_FOOTPRINT
from tests.testbed.process import REPOSITORY, Child

MODULE = REPOSITORY / "tests" / "conformance" / "iceberg"


@dataclass(frozen=True)
class Outcomes:
    """Tests are named `TablesTest.method` or `ViewsTest.method`. `failed` and `skipped` hold the messages."""

    passed: set[str]
    failed: dict[str, str]
    skipped: dict[str, str]

    def __str__(self) -> str:
        suites = Counter(name.partition(".")[0] for name in self.passed)
        detail = f"{suites['TablesTest']} of tables, {suites['ViewsTest']} of views"
        return f"{len(self.passed)} passed ({detail}), {len(self.failed)} failed, {len(self.skipped)} skipped"


def run_suites(directory: Path, only: str = "*Test", **catalog: str) -> Outcomes:
    """Drops every namespace of the catalog. Locations that tests choose are under `directory`.

    `catalog` holds the client's properties, such as `uri`, `warehouse` and `token`. `only` is Maven's `-Dtest`.
    """
    require_maven()
    reports, scratch = directory / "reports", directory / "scratch"
    scratch.mkdir(parents=True)
    command = [
        *("mvn", "-B", "-q", "-f", MODULE / "pom.xml", "test", f"-Dtest={only}", "-Dmaven.test.failure.ignore"),
        *(f"-Dreports={reports}", f"-Dscratch={scratch}"),
        *(f"-Dcatalog.{name}={value}" for name, value in catalog.items()),
    ]
    environment = {"MAVEN_OPTS": " ".join([*SMALL_FOOTPRINT, *QUICK_START])}
    Child(command, directory / "maven.log", environment).wait_for_success(timeout=900)
    return _read(reports)


def _read(reports: Path) -> Outcomes:
    outcomes = Outcomes(set(), {}, {})
    for report in reports.glob("TEST-*.xml"):
        for case in ElementTree.parse(report).iter("testcase"):
            name = f"{case.attrib['classname'].removeprefix('metafed.')}.{case.attrib['name']}"
            verdict = next((child for child in case if child.tag in ("failure", "error", "skipped")), None)
            if verdict is None:
                outcomes.passed.add(name)
            else:
                message = " ".join((verdict.get("message") or verdict.text or "").split())
                (outcomes.skipped if verdict.tag == "skipped" else outcomes.failed)[name] = message[:600]
    return outcomes
