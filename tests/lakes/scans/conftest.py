import pytest

from tests.lakes.scans.support import Lake


@pytest.fixture
async def lake(tmp_path):
    lake = Lake(tmp_path)
    await lake.define()
    yield lake
    await lake.store.close()
