"""A link: one Glue database under a dataset name of the user's choice. Pure, and quick to import."""

import hashlib
import re
from typing import Any, NamedTuple, Self

from metafed.errors import InvalidRequest

SCHEME = "aws-glue://"
GLUE_ACTIONS = ("glue:GetDatabase", "glue:GetTable", "glue:GetTables", "glue:GetPartitions")
DATASET_NAME = re.compile(r"\w{1,1024}", re.ASCII)
PROJECT = r"(?:[a-z0-9][a-z0-9.-]{0,252}:)?[a-z0-9][a-z0-9-]{0,62}"  # older projects have a domain in front

_REGION = re.compile(r"[a-z]{2,4}(?:-[a-z]{1,20}){1,2}-[0-9]{1,2}")
_ARN = re.compile(r"arn:([^:]*):glue:([^:]*):([^:]*):database/(.*)")
_QUALIFIED = re.compile(rf"({PROJECT})[.:](\w+)", re.ASCII)
_CONNECTIONS = (
    re.compile(rf"({PROJECT})\.([\w-]{{1,63}})\.([\w-]{{1,1024}})", re.ASCII),
    re.compile(rf"projects/({PROJECT})/locations/([\w-]{{1,63}})/connections/([\w-]{{1,1024}})", re.ASCII),
)
_PARTITIONS = {"cn-": "aws-cn", "us-gov-": "aws-us-gov", "": "aws"}  # by how a region's name starts


class GlueDatabase(NamedTuple):
    region: str
    account: str
    name: str

    @classmethod
    def at(cls, external_source: str) -> Self:
        arn = _ARN.fullmatch(external_source.removeprefix(SCHEME)) if external_source.startswith(SCHEME) else None
        if not arn:
            raise InvalidRequest(f"The external source must be {SCHEME}arn:aws:glue:REGION:ACCOUNT_ID:database/NAME")
        partition, region, account, name = arn.groups()
        if not _REGION.fullmatch(region):
            raise InvalidRequest(f"The ARN's region, '{region[:100]}', is not an AWS region such as us-east-1")
        if not re.fullmatch(r"[0-9]{12}", account):
            raise InvalidRequest(f"The ARN's account id, '{account[:100]}', must have 12 digits")
        if not re.fullmatch(r"[\w.-]{1,255}", name):  # which also keeps wildcards out of the policy
            raise InvalidRequest("The ARN must end in one database's name: 1 to 255 letters, digits, '_', '.' and '-'")
        database = cls(region, account, name.lower())
        if partition != database.partition:
            raise InvalidRequest(f"An ARN in {region} starts with 'arn:{database.partition}:'")
        return database

    @property
    def partition(self) -> str:
        return next(partition for start, partition in _PARTITIONS.items() if self.region.startswith(start))

    @property
    def location(self) -> str:
        """BigQuery's name for its region."""
        return f"aws-{self.region}"

    @property
    def external_source(self) -> str:
        return SCHEME + self._arn(f"database/{self.name}")

    @property
    def least_policy(self) -> dict[str, Any]:
        resources = [self._arn(resource) for resource in ("catalog", f"database/{self.name}", f"table/{self.name}/*")]
        statement = {"Effect": "Allow", "Action": list(GLUE_ACTIONS), "Resource": resources}
        return {"Version": "2012-10-17", "Statement": [statement]}

    def _arn(self, resource: str) -> str:
        return f"arn:{self.partition}:glue:{self.region}:{self.account}:{resource}"


class Connection(NamedTuple):
    project: str
    location: str
    name: str

    @classmethod
    def named(cls, text: str) -> Self:
        for form in _CONNECTIONS:
            if found := form.fullmatch(text):
                return cls(found[1], found[2].lower(), found[3])
        raise InvalidRequest(
            "The connection must be PROJECT.LOCATION.NAME or projects/PROJECT/locations/LOCATION/connections/NAME"
        )

    def __str__(self) -> str:
        return f"projects/{self.project}/locations/{self.location}/connections/{self.name}"


class Link(NamedTuple):
    dataset: str
    database: GlueDatabase
    connection: Connection
    project: str  # where the dataset is, if it is created in BigQuery too

    @classmethod
    def checked(cls, dataset: str, external_source: str, connection: str, location: str | None = None) -> Self:
        """`dataset` may have a project in front, as in `bq mk` or in SQL. The connection's is the default."""
        database, through = GlueDatabase.at(external_source), Connection.named(connection)
        project, dataset = found.groups() if (found := _QUALIFIED.fullmatch(dataset)) else (through.project, dataset)
        if not DATASET_NAME.fullmatch(dataset):
            raise InvalidRequest(f"'{dataset[:100]}' is not a dataset name: use 1 to 1024 letters, digits and '_'")
        for what, given in (("location", location), ("connection's location", through.location)):
            if given is not None and given.lower() != database.location:
                raise InvalidRequest(
                    f"The {what}, '{given[:100]}', does not match the ARN's region: it must be '{database.location}'"
                )
        return cls(dataset, database, through, project)

    @property
    def reference(self) -> dict[str, str]:
        """As `externalDatasetReference`."""
        return {"externalSource": self.database.external_source, "connection": str(self.connection)}


def source_name_for(dataset: str) -> str:
    """The digest keeps long names apart, and marks the source as a link: nobody picks such a name by accident."""
    folded = dataset.lower()
    return f"link-{folded[:48]}-{hashlib.sha256(folded.encode()).hexdigest()[:8]}"
