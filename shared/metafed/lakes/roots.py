"""Which folders of this machine may be assets: only those under a root that the operator named."""

from collections.abc import Iterable

from metafed.config.lakes import AssetConfig, Lakes
from metafed.errors import Forbidden
from metafed.settings import Settings
from metafed.storage.files import resolve


def require_named(asset: AssetConfig, settings: Settings) -> None:
    """Links are followed, and can change, so a scan checks this again."""
    if asset.is_local:
        folder = resolve(asset.location)
        if not any(folder.below(resolve(root)) is not None for root in settings.local_roots):
            raise Forbidden(f"The folder '{asset.uri}' is not under METAFED_LOCAL_ROOTS, so it cannot be an asset")


def require_new_ones_named(before: Lakes, after: Lakes, settings: Settings) -> None:
    """An asset whose root has since been taken away stands in the way of no other change."""
    known = {asset.uri for asset in _assets(before)}
    for asset in _assets(after):
        if asset.uri not in known:
            require_named(asset, settings)


def naming(lakes: Lakes, settings: Settings) -> Settings:
    """The folders in `serve`'s own config file or command line count as named."""
    folders = [asset.location for asset in _assets(lakes) if asset.is_local]
    return settings.model_copy(update={"local_roots": (*settings.local_roots, *folders)})


def _assets(lakes: Lakes) -> Iterable[AssetConfig]:
    return (asset for lake in lakes.values() for zone in lake.zones.values() for asset in zone.assets.values())
