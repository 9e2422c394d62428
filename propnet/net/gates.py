"""The nodes of a propnet while it is built."""

from collections.abc import Iterable

from propnet.errors import LimitError

MAX_EDGES = 6_000_000
FALSE, TRUE = 0, 1

Node = tuple[str, tuple[int, ...]]  # a kind, and the nodes that it reads


class Gates:
    """Nodes in topological order. Equal gates are made once, and constants are folded."""

    def __init__(self, sheet_name: str) -> None:
        self.nodes: list[Node] = [("or", ()), ("and", ())]
        self._numbers = {node: number for number, node in enumerate(self.nodes)}
        self._sheet_name = sheet_name
        self._edges = 0

    def add(self, kind: str, inputs: tuple[int, ...] = ()) -> int:
        self._edges += len(inputs)
        if self._edges > MAX_EDGES:
            raise LimitError(f"{self._sheet_name}: the propnet passes the limit of {MAX_EDGES:,} edges")
        self.nodes.append((kind, inputs))
        return len(self.nodes) - 1

    def all_of(self, inputs: Iterable[int]) -> int:
        return self._gate("and", set(inputs), TRUE, FALSE)

    def any_of(self, inputs: Iterable[int]) -> int:
        return self._gate("or", set(inputs), FALSE, TRUE)

    def negation(self, node: int) -> int:
        if node <= TRUE:
            return TRUE - node
        kind, inputs = self.nodes[node]
        return inputs[0] if kind == "not" else self._shared("not", (node,))

    def feeding(self, roots: Iterable[int]) -> dict[int, Node]:
        """The roots and all that they depend on, in order."""
        used = set(roots)
        for node in reversed(range(len(self.nodes))):
            if node in used:
                used.update(self.nodes[node][1])
        return {node: self.nodes[node] for node in sorted(used)}

    def _gate(self, kind: str, inputs: set[int], neutral: int, decisive: int) -> int:
        if decisive in inputs:
            return decisive
        inputs.discard(neutral)
        return inputs.pop() if len(inputs) == 1 else self._shared(kind, tuple(sorted(inputs)))

    def _shared(self, kind: str, inputs: tuple[int, ...]) -> int:
        number = self._numbers.setdefault((kind, inputs), len(self.nodes))
        return self.add(kind, inputs) if number == len(self.nodes) else number
