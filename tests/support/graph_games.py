"""Random games given as explicit graphs, so that a test can work out their values without any reasoner."""

import itertools
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from random import Random

import propnet


@dataclass(unsafe_hash=True)
class GraphGame:
    """Node n is the state `(at n)`, and move k is `(m k)`. The first `ends` nodes are terminal."""

    roles: tuple[str, ...]
    seed: int = 0
    constant_sum: bool = False
    simultaneous: bool = False
    cyclic: bool = False
    ends: int = 14
    size: int = 60
    goals: dict = field(default_factory=dict, compare=False, repr=False)
    counts: dict = field(default_factory=dict, compare=False, repr=False)
    children: dict = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self):
        random = Random(self.seed)
        self.players = [seat for seat, role in enumerate(self.roles) if role != "random"]
        for node in range(self.ends):
            goals = [
                0 if role == "random" else random.choice([0, 0, 30, 50, 100, 100]) for role in self.roles
            ]
            if self.constant_sum:
                goals[self.players[1]] = 100 - goals[self.players[0]]
            self.goals[node] = tuple(goals)
        for node in self.live:
            movers = random.sample(self.players, 2 if self.simultaneous and random.random() < 0.4 else 1)
            self.counts[node] = counts = [
                random.choice([1, 1, 2, 3] if role == "random" else [1, 2, 2, 3, 3])
                if seat in movers or role == "random"
                else 1
                for seat, role in enumerate(self.roles)
            ]
            self.children[node] = {
                joint_move: random.randrange(self.size if self.cyclic and random.random() < 0.2 else node)
                for joint_move in itertools.product(*map(range, counts))
            }

    @property
    def live(self):
        return range(self.ends, self.size)

    @cached_property
    def sheet(self):
        lines = [f"(role {role})" for role in self.roles] + ["(init (at start))"]
        # The first move goes anywhere, so that every node is a state of the propnet.
        lines += [f"(allowed start {role} 0)" for role in self.roles[1:]]
        for node in range(self.size):
            lines += (
                f"(allowed start {self.roles[0]} {node})",
                f"(step start {node} {'0 ' * (len(self.roles) - 1)}{node})",
            )
        for node, goals in self.goals.items():
            lines += (f"(pays {node} {role} {goal})" for role, goal in zip(self.roles, goals, strict=True))
        for node, counts in self.counts.items():
            for role, count in zip(self.roles, counts, strict=True):
                lines += (f"(allowed {node} {role} {move})" for move in range(count))
            lines += (
                f"(step {node} {' '.join(map(str, joint))} {to})" for joint, to in self.children[node].items()
            )
        moves = " ".join(f"?{role}" for role in self.roles)
        does = " ".join(f"(does {role} (m ?{role}))" for role in self.roles)
        return (
            "\n".join(lines)
            + f"""
            (<= (legal ?r (m ?k)) (true (at ?n)) (allowed ?n ?r ?k))
            (<= (next (at ?to)) (true (at ?n)) {does} (step ?n {moves} ?to))
            (<= terminal (true (at ?n)) (pays ?n ?r ?g))
            (<= (goal ?r ?g) (true (at ?n)) (pays ?n ?r ?g))"""
        )

    def load(self, engine="interpreter"):
        return propnet.loads(self.sheet, engine=engine)

    def choosers(self, node):
        return [seat for seat in self.players if self.counts[node][seat] > 1]

    def after(self, node, moves):
        """The children that can follow when the seats in the dictionary `moves` play those."""
        pairs = self.children[node].items()
        return [child for joint, child in pairs if all(joint[seat] == move for seat, move in moves.items())]


def at(game, node):
    return game.state([f"(at {node})"])


def number(move):
    return int(move.removeprefix("(m ").removesuffix(")"))


def mean(values):
    return tuple(Fraction(sum(each)) / len(values) for each in zip(*values, strict=True))
