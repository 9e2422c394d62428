"""The way in: a sheet's text, in either syntax, to checked rules."""

import re

from propnet.gdl import checks, infix, kif
from propnet.gdl.forms import Parsed
from propnet.gdl.remarks import foremost
from propnet.gdl.repairs import repaired
from propnet.gdl.source import Source
from propnet.gdl.syntax import Sheet

_OPENS_WITH_LIST = re.compile(r"(?:\s|[;%][^\n]*)*+(?:\(|#\||\Z)")
_COMMENT = re.compile(r"[;%][^\n]*")
_ONLY_IN_KIF = re.compile(r"\(\s*+(?:<=|role\s++[^\s(),&|])", re.IGNORECASE)


def read(source: Source) -> tuple[Sheet, tuple[str, ...]]:
    """Return the sheet and its warnings, or raise its first error."""
    parsed = examine(source)
    for error in foremost(parsed.errors):
        raise source.error(error.offset, error.cause)
    return parsed.sheet, tuple(source.message(each.offset, each.cause) for each in foremost(parsed.warnings))


def examine(source: Source) -> Parsed:
    """Return the well-formed rules, with the errors and warnings. Only a passed limit is raised."""
    syntax = kif if is_kif(source.text) else infix
    parsed = repaired(syntax.parse_all(source))
    errors = [*parsed.errors, *checks.errors(parsed.sheet)]
    if not parsed.errors:  # or what is missing may be in what could not be read
        errors += checks.omissions(parsed.sheet, "(role player)" if syntax is kif else "role(player)")
    return Parsed(parsed.sheet, errors, [*parsed.warnings, *checks.warnings(parsed.sheet)])


def is_kif(text: str) -> bool:
    """No infix sheet opens with a parenthesis. A KIF sheet may open with a bare name, but it has a role."""
    return bool(_OPENS_WITH_LIST.match(text) or _ONLY_IN_KIF.search(_COMMENT.sub("", text)))
