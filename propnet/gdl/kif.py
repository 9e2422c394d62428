"""Read GDL in KIF syntax: `(<= (legal ?p noop) (role ?p))`."""

import re

from propnet.gdl.forms import Form, Parsed, RuleBuilder, check_nesting, unreadable
from propnet.gdl.source import MAX_REMARKS, Remark, Source

_TOKEN = re.compile(r";[^\n]*|[()]|[^\s();]+")
_MARKS = re.compile(r"(?P<rule>\(\s*+<=(?![^\s();]))|[()]|;[^\n]*")
_BLOCK_OPENING, _BLOCK_MARK = re.compile(r";[^\n]*|(?:(?<![^\s()])|(?<=\|#))#\|"), re.compile(r"#\||\|#")
_WRAPPED = re.compile(r"(?:\s|;[^\n]*)*+(\()(?:\s|;[^\n]*)*+\(")
_BRACKET = re.compile(r";[^\n]*|[()]")
_FOREIGN_MARK = re.compile(r"%|//|/\*|\*/|\|#|#|--")
_BARE_HEAD = re.compile(r"\(\s*+<=\s++([^\s();]++)")
_DIGITS = re.compile(r"([0-9]+)")
_TAKES_SENTENCES = frozenset({"<=", "not", "and", "or"})


def parse_all(source: Source) -> Parsed:
    builder = RuleBuilder(source)
    text = _unwrapped(_without_block_comments(source.text, builder))
    check_nesting(source, text, _MARKS)
    return builder.build(_forms(text, builder))


def normal_form(text: str) -> str:
    """One spelling for all the ways to write a term: lower case, single spaces, `(foo)` as `foo`."""
    spaced = " ".join(_TOKEN.findall(text.lower()))
    return re.sub(r"\( ([^ ()]+) \)", r"\1", spaced).replace("( ", "(").replace(" )", ")")


def terms_in(text: str) -> list[str]:
    """The outermost terms of a list. An unbalanced one runs to the end."""
    terms: list[str] = []
    depth = 0
    for token in _TOKEN.findall(text):
        terms.append(f"{terms.pop()} {token}" if depth > 0 else token)
        depth += (token == "(") - (token == ")")
    return list(map(normal_form, terms))


def _without_block_comments(text: str, builder: RuleBuilder) -> str:
    """Spaces take the place of Lisp's `#| |#`, which nests. So every offset stays as it was."""
    parts: list[str] = []
    kept_from = position = 0
    while opening := _BLOCK_OPENING.search(text, position):
        position, depth = opening.end(), int(opening[0] == "#|")
        if depth:
            while depth and (mark := _BLOCK_MARK.search(text, position)):
                position, depth = mark.end(), depth + (1 if mark[0] == "#|" else -1)
            if depth:
                builder.errors.append(
                    Remark(opening.start(), "this comment is never closed by '|#'", "syntax")
                )
                position = len(text)
            parts += text[kept_from : opening.start()], " " * (position - opening.start())
            kept_from = position
    return "".join([*parts, text[kept_from:]])


def _unwrapped(text: str) -> str:
    """Spaces take the place of one pair of parentheses round all the rules, as a START message has them."""
    if not (wrapped := _WRAPPED.match(text)):
        return text
    depth, first, last = 0, wrapped.start(1), 0
    for bracket in _BRACKET.finditer(text):
        if bracket[0] in "()":
            depth, last = depth + (1 if bracket[0] == "(" else -1), bracket.start()
    # Where they do not balance, one that stands apart is still taken for the pair's, to place the mistake.
    if text[last] == ")" and (not depth or text[last - 1].isspace()):
        return f"{text[:first]} {text[first + 1 : last]} {text[last + 1 :]}"
    return text


def _forms(text: str, builder: RuleBuilder) -> list[Form]:
    """The outermost forms. Where parentheses do not balance, all from one `<=` to the next is left out."""
    forms: list[Form] = []
    items = forms  # of the innermost open list
    around: list[list[Form]] = []  # the items of the lists around it
    latest_rule = 0  # an index into `forms`
    names: dict[str, str] = {}

    def unbalanced(offset: int, how: str) -> None:
        builder.errors.append(Remark(offset, f"unbalanced parentheses: {how}", "syntax"))

    defined, resume = {name.lower() for name in _BARE_HEAD.findall(text) if re.search(r"\w", name)}, 0
    for match in _TOKEN.finditer(text):
        token, offset = match[0], match.start()
        if offset < resume:
            continue
        if token == "(":
            around.append(items)
            items = []
            around[-1].append(Form(offset, "", items))
        elif token == ")" and around:
            items = around.pop()
        elif len(builder.errors) > MAX_REMARKS:
            return forms[:latest_rule]
        elif token == ")":
            unbalanced(offset, "this ')' closes nothing")
            del forms[latest_rule:]
        elif (
            (mark := _FOREIGN_MARK.match(token))
            and (not around or (items and items[0].symbol in _TAKES_SENTENCES))
            and token.lower() not in defined
        ):
            cure = "write ';' before a line, or '#|' and '|#' round a block"
            builder.errors.append(Remark(offset, f"'{mark[0]}' marks no comment in KIF; {cure}", "syntax"))
            # What was meant as a comment would only give more errors.
            resume = text.find("*/" if mark[0] == "/*" else "\n", offset + 1) + 1 or len(text)
        elif token[0] != ";":
            if token == "<=" and not around:
                latest_rule = len(forms)
            elif token == "<=" and not items:
                if len(around) > 1:
                    unbalanced(forms[-1].offset, "this '(' is not closed before the next rule")
                    forms[-1] = around[-1][-1]
                    del around[1:]
                latest_rule = len(forms) - 1
            if token not in names:
                names[token] = token.lower()
                builder.spellings.setdefault(names[token], token)
                if cause := unreadable(token):
                    builder.errors.append(Remark(offset, cause, "syntax"))
            items.append(Form(offset, names[token]))
    if around:
        unbalanced(forms.pop().offset, "this '(' is never closed")
    return forms


def natural_order(text: str) -> tuple[int | str, ...]:
    """A sort key that puts 2 before 10. Every engine lists fluents and moves in this order."""
    parts = _DIGITS.split(text.lower())
    return tuple([key for index, part in enumerate(parts) for key in (len(part) * (index % 2), part)])
