"""Name patterns, compiled so that matching never backtracks without bound."""

import fnmatch
import re
from collections.abc import Callable, Iterable

from metafed.errors import TooLarge

MAX_PATTERN_LENGTH = 65_536

Matcher = Callable[[str], object]


def glob_matcher(patterns: Iterable[str], *, ignore_case: bool = True) -> Matcher:
    """Matches any of the shell-style patterns."""
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)", re.IGNORECASE if ignore_case else 0).match


def hive_matcher(pattern: str | None) -> Matcher:
    """Matches as a metastore does: `*` is any text, `.` any character, and `|` separates alternatives."""
    if pattern is None:
        pattern = "*"
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise TooLarge(f"A name pattern may have at most {MAX_PATTERN_LENGTH} characters")
    return glob_matcher(pattern.strip().translate(_HIVE_TO_GLOB).split("|"))


_HIVE_TO_GLOB = str.maketrans({"[": "[[]", "?": "[?]", ".": "?"})
