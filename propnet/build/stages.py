"""What each stage makes. The heavy imports are inside them, so that only the child process pays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from propnet import cache
from propnet.gdl.source import Source

if TYPE_CHECKING:
    from propnet.circuit.playout import Playout
    from propnet.circuit.rules import Rules
    from propnet.cpu.machine_code import MachineCode
    from propnet.cpu.playout_programs import PlayoutPrograms
    from propnet.cpu.scalar_net import ScalarNet
    from propnet.cpu.step_programs import StepPrograms
    from propnet.net.graph import Propnet
    from propnet.net.network import Network

Made = dict[str, Any]  # by stage; "source" is there from the start


@dataclass(frozen=True)
class Stage:
    make: Callable[[Made], Any]
    description: str
    cached: bool = True


def _network(made: Made, *, labelled: bool) -> "tuple[Network, tuple[str, ...]]":
    from propnet.gdl.goals import with_goal_for_chance
    from propnet.gdl.reading import read
    from propnet.ground.grounder import ground
    from propnet.net.network import build_network

    sheet, warnings = read(made["source"])
    return build_network(ground(with_goal_for_chance(sheet), labelled=labelled)), warnings


def _graph(made: Made) -> "Propnet":
    from propnet.net.graph import graph_of

    network, warnings = _network(made, labelled=True)
    graph = graph_of(network)
    graph.graph["warnings"] = warnings
    return graph


def _rules(made: Made) -> "tuple[Rules, tuple[str, ...]]":
    from propnet.circuit.from_net import rules_of

    network, warnings = _network(made, labelled=False)
    return rules_of(network), warnings


def _steps(made: Made) -> "StepPrograms":
    from propnet.cpu.step_programs import step_programs

    return step_programs(made["rules"][0])


def _scalar(made: Made) -> "ScalarNet":
    from propnet.circuit.phases import find_phases
    from propnet.cpu.scalar_net import scalar_net

    rules = made["rules"][0]
    return scalar_net(rules, find_phases(rules))


def _phased(made: Made) -> "tuple[Playout, PlayoutPrograms]":
    from propnet.circuit.phases import find_phases
    from propnet.circuit.playout import build_playout
    from propnet.cpu.playout_programs import playout_programs
    from propnet.cpu.target import Target

    rules, target = made["rules"][0], Target.of_this_machine()
    playout = build_playout(rules, find_phases(rules))
    return playout, playout_programs(playout, len(rules.vocabulary.roles), ternary=target.is_ternary)


def _general(made: Made) -> "PlayoutPrograms":
    from propnet.circuit.phases import NO_PHASES
    from propnet.circuit.playout import build_playout
    from propnet.cpu.playout_programs import playout_programs

    rules = made["rules"][0]
    return playout_programs(build_playout(rules, NO_PHASES), len(rules.vocabulary.roles))


def _native(made: Made) -> "MachineCode":
    from propnet.cpu.machine_code import generate
    from propnet.cpu.target import Target

    return generate(made["phased"][1].programs, Target.of_this_machine())


STAGES = {
    "graph": Stage(_graph, "building the propnet", cached=False),
    "rules": Stage(_rules, "grounding the rules"),
    "steps": Stage(_steps, "preparing single steps"),
    "scalar": Stage(_scalar, "optimising the circuit"),
    "phased": Stage(_phased, "building the playout circuits"),
    "general": Stage(_general, "building the playout circuit"),
    "native": Stage(_native, "compiling machine code"),
}


def cache_key(source: Source, stage: str) -> str:
    machine = ""
    if stage in ("phased", "native"):
        from propnet.cpu.target import Target

        machine = repr(Target.of_this_machine())
    # Warnings name the file, so only their stage is tied to the name.
    return cache.key(stage, source.text, machine, source.name if stage == "rules" else "")


def make(made: Made, keys: dict[str, str]) -> Iterator[tuple[str, Any]]:
    """The child process's work: each stage of `keys`, in order."""
    for stage, key in keys.items():
        made[stage] = STAGES[stage].make(made)
        if STAGES[stage].cached:
            cache.store(key, made[stage])
        yield stage, made[stage]
