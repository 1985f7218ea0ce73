"""The operations of the Iceberg REST specification, as data."""

from enum import Enum, auto

from metafed.errors import NotFound
from metafed.web.app import MethodNotAllowed

Path = tuple[str, ...]  # of keys into a JSON document; `*` is every element of a list


class Effect(Enum):
    READ = auto()
    WRITE = auto()
    SIGN = auto()  # whichever the storage request in its body is


class Scope(Enum):
    """What a grant must cover."""

    ANY_PART = auto()  # something in the database
    DATABASE = auto()  # all of it
    TABLE = auto()  # each table or view that is named


class Operation:
    def __init__(
        self,
        name: str,
        request: str,
        effect: Effect,
        scope: Scope,
        *,
        names: str = "",
        reply: str = "",
        lists: str = "",
        access: bool = False,
    ) -> None:
        """`names` and `reply` say where the bodies hold identifiers or namespaces, and `lists` where a listing is.

        With `access`, the reply may say how to reach the table's files.
        """
        self.name = name
        self.method, self.path = request.split()
        self.endpoint = f"{self.method} /v1/{{prefix}}/{self.path}"
        self.steps = tuple(self.path.split("/"))
        self.effect = effect
        self.scope = scope
        self.names = _paths(names)
        self.reply = _paths(reply)
        self.lists = lists
        self.access = access


def _paths(dotted: str) -> tuple[Path, ...]:
    return tuple(tuple(path.split(".")) for path in dotted.split())


_READ, _WRITE, _SIGN = Effect
_PART, _ALL, _TABLE = Scope
_N = "namespaces/{namespace}"
_T = f"{_N}/tables/{{table}}"
_V = f"{_N}/views/{{view}}"
_VERSIONS = "metadata.versions.*"

OPERATIONS = (
    Operation("listNamespaces", "GET namespaces", _READ, _PART, lists="namespaces"),
    Operation("createNamespace", "POST namespaces", _WRITE, _ALL, names="namespace", reply="namespace"),
    Operation("loadNamespaceMetadata", f"GET {_N}", _READ, _PART, reply="namespace"),
    Operation("namespaceExists", f"HEAD {_N}", _READ, _PART),
    Operation("dropNamespace", f"DELETE {_N}", _WRITE, _ALL),
    Operation("updateProperties", f"POST {_N}/properties", _WRITE, _ALL),
    Operation("listTables", f"GET {_N}/tables", _READ, _PART, lists="identifiers"),
    Operation("createTable", f"POST {_N}/tables", _WRITE, _TABLE, access=True),
    Operation("registerTable", f"POST {_N}/register", _WRITE, _TABLE, access=True),
    Operation("loadTable", f"GET {_T}", _READ, _TABLE, access=True),
    Operation("tableExists", f"HEAD {_T}", _READ, _TABLE),
    Operation("updateTable", f"POST {_T}", _WRITE, _TABLE, names="identifier"),
    Operation("dropTable", f"DELETE {_T}", _WRITE, _TABLE),
    Operation("unregisterTable", f"POST {_T}/unregister", _WRITE, _TABLE),
    Operation("loadCredentials", f"GET {_T}/credentials", _READ, _TABLE, access=True),
    Operation("signRequest", f"POST {_T}/sign", _SIGN, _TABLE),
    # The S3 signer specification has one path for a whole catalog, which would not say which source is meant.
    Operation("signS3Request", f"POST {_T}/s3-sign", _SIGN, _TABLE),
    Operation("reportMetrics", f"POST {_T}/metrics", _READ, _TABLE),
    Operation("planTableScan", f"POST {_T}/plan", _READ, _TABLE, access=True),
    Operation("fetchPlanningResult", f"GET {_T}/plan/{{plan-id}}", _READ, _TABLE, access=True),
    Operation("cancelPlanning", f"DELETE {_T}/plan/{{plan-id}}", _READ, _TABLE),
    Operation("fetchScanTasks", f"POST {_T}/tasks", _READ, _TABLE),
    Operation("renameTable", "POST tables/rename", _WRITE, _TABLE, names="source destination"),
    Operation("commitTransaction", "POST transactions/commit", _WRITE, _TABLE, names="table-changes.*.identifier"),
    Operation("listViews", f"GET {_N}/views", _READ, _PART, lists="identifiers"),
    Operation("createView", f"POST {_N}/views", _WRITE, _TABLE, reply=_VERSIONS),
    Operation("registerView", f"POST {_N}/register-view", _WRITE, _TABLE, reply=_VERSIONS),
    Operation("loadView", f"GET {_V}", _READ, _TABLE, reply=_VERSIONS),
    Operation("viewExists", f"HEAD {_V}", _READ, _TABLE),
    Operation("replaceView", f"POST {_V}", _WRITE, _TABLE, names="identifier", reply=_VERSIONS),
    Operation("dropView", f"DELETE {_V}", _WRITE, _TABLE),
    Operation("renameView", "POST views/rename", _WRITE, _TABLE, names="source destination"),
    Operation("listFunctions", f"GET {_N}/functions", _READ, _PART, lists="identifiers"),
    Operation("loadFunction", f"GET {_N}/functions/{{function}}", _READ, _TABLE),
)
BY_NAME = {operation.name: operation for operation in OPERATIONS}
FIRST_STEPS = frozenset({"config", "oauth", *(operation.steps[0] for operation in OPERATIONS)})

_BY_SHAPE: dict[tuple[str, ...], dict[str, Operation]] = {}
for _operation in OPERATIONS:
    _shape = tuple("" if step.startswith("{") else step for step in _operation.steps)
    _BY_SHAPE.setdefault(_shape, {})[_operation.method] = _operation


def operation_at(method: str, steps: list[str]) -> Operation:
    """Below `namespaces`, every second step of a path is a name."""
    shape = steps.copy()
    if steps and steps[0] == "namespaces":
        shape[1::2] = [""] * (len(steps) // 2)
    methods = _BY_SHAPE.get(tuple(shape))
    if methods is None:
        raise NotFound("The Iceberg REST specification has no such path")
    if method not in methods:
        raise MethodNotAllowed(f"{method} is not allowed here, only {', '.join(methods)}")
    return methods[method]
