"""Creates a federated dataset in BigQuery itself, which is the only thing that metafed ever writes there."""

from google.cloud.bigquery import Dataset

from metafed.bigquery.links import Link
from metafed.config.bigquery import BigQueryConfig
from metafed.errors import AlreadyExists, InvalidRequest
from metafed.sources.bigquery.calls import Calls
from metafed.sources.bigquery.catalog import BigQueryCatalog


async def create_federated_dataset(target: BigQueryConfig, link: Link) -> None:
    """One that is there already, for the same Glue database, will do."""
    resource = {
        "datasetReference": {"projectId": target.project, "datasetId": link.dataset},
        "location": link.database.location,
        "externalDatasetReference": link.reference,
    }
    calls = Calls(target)
    try:
        await calls.write(lambda client, limits: client.create_dataset(Dataset.from_api_repr(resource), **limits))
    except AlreadyExists:
        existing = await BigQueryCatalog(target, calls).dataset_resource(link.dataset)
        if existing.get("externalDatasetReference", {}).get("externalSource") != link.database.external_source:
            raise InvalidRequest(f"Project '{target.project}' already has another dataset '{link.dataset}'") from None
    finally:
        calls.close()
