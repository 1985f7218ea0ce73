"""What a running function has: its settings, its view of the store, and its way to identify callers."""

from metafed.directory import Directory
from metafed.identity.authenticator import Authenticator
from metafed.settings import Settings
from metafed.store.base import Store


class Runtime:
    def __init__(self, settings: Settings, store: Store) -> None:
        self.settings = settings
        self.store = store
        self.directory = Directory(store)
        self.authenticator = Authenticator(settings)
