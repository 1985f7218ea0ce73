"""The same lake on a disk and in buckets: moto for S3 and Cloud Storage's XML API, and SeaweedFS."""

import boto3
import pytest
from moto.server import ThreadedMotoServer

from metafed.config.storage import StorageConfig
from metafed.errors import Forbidden, NotFound, Unavailable
from metafed.storage import buckets
from metafed.storage.locations import parse_location
from metafed_discovery.scan import bucket_storage
from metafed_discovery.scan.asset import scan_asset, split_asset
from metafed_discovery.scan.plan import ScanPlan
from tests.scan.lakes import Scan, contents, parquet, write
from tests.testbed.process import LOOPBACK, free_port
from tests.testbed.seaweed import Seaweed

LAKE = contents(
    *("t/city=S%2FF/f.parquet", ("t/city=Zürich 1+1/f.parquet", parquet(a=[1], b=["x"])), "t/_SUCCESS"),
    *("t-2/2024/05/f.csv", "g/events/f.json", "g/img/1.png", ("g/bare/0_0", parquet()), ("bad/f.parquet", b"junk")),
    ("wide/f.parquet", parquet(**{f"column_{number}": [1] for number in range(1000)})),
    ("long/f.csv", b"a,b\n" + b"1,2\n" * 100_000 + b"x,2\n"),
    "hudi/.hoodie/hoodie.properties",
    "hudi/f.parquet",
)


@pytest.fixture(scope="module")
def moto():
    port = free_port()
    server = ThreadedMotoServer(LOOPBACK, port, verbose=False)
    server.start()
    yield f"http://{LOOPBACK}:{port}"
    server.stop()


def filled(endpoint, bucket, files):
    s3 = boto3.session.Session().client("s3", endpoint_url=endpoint)
    if bucket != Seaweed.bucket:
        s3.create_bucket(Bucket=bucket, ACL="public-read")
    for path, content in files.items():
        s3.put_object(Bucket=bucket, Key=path, Body=content, ACL="public-read")
    return s3


def check_against_the_disk(endpoint, scheme, bucket, tmp_path):
    s3 = filled(endpoint, bucket, {f"lake/{path}": data for path, data in LAKE.items()} | {"lake2/x/f.csv": b"a\n1\n"})
    s3.put_object(Bucket=bucket, Key="lake/t/", Body=b"")  # as a console marks a folder
    uri, storage = f"{scheme}://{bucket}/lake", StorageConfig(endpoint=endpoint)

    def told(scan, root):
        shown = [(each.entity, each.partitions) for each in scan.found.values()] + scan.actions
        return sorted(repr(each).replace(root, "") for each in shown)

    scan = Scan(f"{uri}/", storage=storage)
    assert len(scan.found) == 8
    assert told(scan, uri) == told(Scan(write(tmp_path, *LAKE.items())), f"file://{tmp_path}")
    parts = split_asset(ScanPlan("asset", uri, storage), 6)
    pieces = [result for part in parts for result in Scan(uri, storage=storage, part=part).results]
    assert len(parts) > 1 and sorted(map(repr, pieces)) == sorted(map(repr, scan.results))
    s3.put_object(Bucket=bucket, Key="lake/t/city=S%2FF/f.parquet", Body=parquet(c=[1]), ACL="public-read")
    assert Scan(uri, storage=storage, known=scan.known).unchanged == scan.found.keys() - {"t"}
    with pytest.raises(NotFound):
        Scan(f"{scheme}://missing/lake", storage=storage)


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_a_bucket_gives_what_a_disk_gives(moto, scheme, tmp_path):
    check_against_the_disk(moto, scheme, f"scan{scheme}", tmp_path)


@pytest.mark.interop
def test_seaweedfs(tmp_path, monkeypatch):
    with Seaweed(tmp_path / "s3") as s3:
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "unknown")
        with pytest.raises(Forbidden):
            Scan(f"s3://{s3.bucket}", storage=StorageConfig(endpoint=s3.endpoint))
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3.access_key)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3.secret_key)
        check_against_the_disk(s3.endpoint, "s3", s3.bucket, tmp_path / "disk")
        filled(s3.endpoint, s3.bucket, contents(*(f"pages/d={day}/f.parquet" for day in range(1100))))
        assert len(Scan(f"s3://{s3.bucket}/pages", storage=StorageConfig(endpoint=s3.endpoint)).values("pages")) == 1100


def test_a_lone_file_in_a_bucket_is_not_published(moto):
    filled(moto, "scanlone", contents("orders.csv", "t/f.csv"))
    entities = Scan("gs://scanlone", storage=StorageConfig(endpoint=moto)).entities
    assert "shares its folder" in entities["orders"].misreadings[0] and not entities["t"].misreadings


@pytest.mark.parametrize("extension", ["parquet", "csv", "orc", "avro"])
def test_an_outage_is_raised_and_never_blamed_on_a_file(moto, monkeypatch, extension):
    monkeypatch.setattr(buckets, "RETRIES", 0)
    silent = StorageConfig(endpoint=f"http://{LOOPBACK}:{free_port()}")
    with pytest.raises(Unavailable, match="could not list"):
        Scan("gs://scanoutage", storage=silent)
    filled(moto, f"scan{extension}", contents((f"t/f.{extension}", b"content" * 100)))
    down = bucket_storage.BucketStorage(ScanPlan("asset", "gs://down", silent), parse_location("gs://down"))
    for method in ("open", "tail"):
        monkeypatch.setattr(bucket_storage.BucketStorage, method, staticmethod(getattr(down, method)))
    with pytest.raises(Unavailable, match="could not read"):
        list(scan_asset(ScanPlan("asset", f"gs://scan{extension}", StorageConfig(endpoint=moto))))
