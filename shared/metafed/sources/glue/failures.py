"""How a call to Glue can fail, and what each of its error codes means."""

from enum import Enum, auto

from metafed.errors import AlreadyExists, Conflict, Forbidden, InvalidRequest, MetafedError, NotFound
from metafed.sources.refusals import NotLetIn


class Setback(Enum):
    THROTTLED = auto()  # not carried out
    UNREACHABLE = auto()  # not sent
    SILENT = auto()  # perhaps carried out
    BROKEN = auto()  # perhaps carried out


class Failed(Exception):
    """One attempt got no verdict from Glue."""

    def __init__(self, setback: Setback, reason: str) -> None:
        super().__init__(reason)
        self.setback = setback


_REFUSALS: dict[str, type[MetafedError]] = {
    "AccessDeniedException": Forbidden,
    "AccessDenied": Forbidden,
    "GlueEncryptionException": Forbidden,  # the role may not use the catalog's key
    "EntityNotFoundException": NotFound,
    "AlreadyExistsException": AlreadyExists,
    "ConcurrentModificationException": Conflict,
    "InvalidInputException": InvalidRequest,
    "InvalidStateException": InvalidRequest,
    "ValidationException": InvalidRequest,
    "ResourceNumberLimitExceededException": InvalidRequest,
}
_THROTTLING = {"ThrottlingException", "Throttling", "TooManyRequestsException", "RequestLimitExceeded"}
_BAD_CREDENTIALS = {
    "UnrecognizedClientException",
    "InvalidClientTokenId",
    "InvalidSignatureException",
    "IncompleteSignature",
    "ExpiredTokenException",
    "MissingAuthenticationTokenException",
}


def is_throttling(code: str) -> bool:
    return code in _THROTTLING or code == "429"


def error_for(source: str, operation: str, code: str, message: str) -> MetafedError | Failed:
    if kind := _REFUSALS.get(code):
        verdict = "denied permission for" if kind is Forbidden else "refused"
        return kind(f"Source '{source}' {verdict} glue:{operation} ({code}): {message}")
    if code in _BAD_CREDENTIALS or code in ("401", "403"):
        return NotLetIn(source, f"AWS does not accept metafed's credentials ({code})")  # its text may quote a token
    if is_throttling(code):
        return Failed(Setback.THROTTLED, f"Glue keeps throttling {operation}")
    return Failed(Setback.BROKEN, f"Glue answered {operation} with {code}: {message[:500]}")
