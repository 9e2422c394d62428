"""Telling coordinates from other symbols."""

import re
from collections.abc import Set

_LONGEST = 32
_NUMBERED = re.compile(r"([^0-9]*?)(-?[0-9]{1,9})")


def as_axis(symbols: Set[str]) -> tuple[str, ...] | None:
    """Return the symbols in order if they count off a board's side, as 1 2 3, c1 c2 c3 or a b c do."""
    if not 2 <= len(symbols) <= _LONGEST:
        return None
    numbered = [match for symbol in symbols if (match := _NUMBERED.fullmatch(symbol))]
    if len(numbered) == len(symbols) and len({match[1] for match in numbered}) == 1:
        places = {match[0]: int(match[2]) for match in numbered}
    elif all(len(symbol) == 1 and symbol.isalpha() for symbol in symbols):
        places = {symbol: ord(symbol.lower()[0]) for symbol in symbols}
    else:
        return None
    # One gap is allowed, since some boards skip the letter i.
    if max(places.values()) - min(places.values()) > len(symbols):
        return None
    return tuple(sorted(symbols, key=places.__getitem__))
