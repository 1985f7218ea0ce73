"""A lake behind the neutral interface, be it metafed's own or one in Dataplex."""

from metafed.config.lake import LakeConfig
from metafed.config.source import SourceConfig
from metafed.errors import Unsupported
from metafed.model.entities import Table
from metafed.sources.base import Source
from metafed.sources.catalog import Asker, Catalog
from metafed.sources.lake.catalog import LakeCatalog
from metafed.store.base import Store


class LakeSource(Source):
    names_per_listing = 2**31

    def __init__(self, config: LakeConfig, store: Store | None = None) -> None:
        super().__init__(config)
        self._catalog: LakeCatalog
        if config.remote:
            from metafed.sources.lake.dataplex import DataplexCatalog

            self._catalog = DataplexCatalog(config)
            self.advice = "Check `lake` and `endpoint`, and that metafed's account has roles/dataplex.metadataReader"
        elif store:
            from metafed.sources.lake.stored import StoredCatalog

            self._catalog = StoredCatalog(config, store)
            self.advice = "Check that metafed reaches its store"
        else:
            raise Unsupported(f"Source '{self.name}' needs metafed's store")

    @classmethod
    def opened(cls, config: SourceConfig, store: Store | None) -> Source:
        assert isinstance(config, LakeConfig)
        return cls(config, store)

    def catalog(self, asker: Asker) -> Catalog:
        return self._catalog

    def config_for(self, table: Table) -> SourceConfig:
        storage = self._catalog.storage_of(table)
        return self.config.model_copy(update={"storage": storage}) if storage else self.config

    async def list_databases(self) -> list[str]:
        return await self._catalog.list_databases()

    async def find_database(self, name: str) -> list[str]:
        return [database for database in await self.list_databases() if database == name.lower()]

    async def list_tables(self, database: str) -> list[str]:
        return await self._catalog.list_tables(database)

    async def close(self) -> None:
        await self._catalog.close()
