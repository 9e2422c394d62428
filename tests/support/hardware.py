"""Designs and simulations of the bundled games, made once for the whole test run."""

from functools import cache

from propnet.hdl.design import Blueprint, Design, Ring
from propnet.sim.bench import Bench
from propnet.sim.simulators import simulate
from tests.support.bundled import bundled

# Two players add 1 or 2 in turn; who passes 3 loses. The goals stray outside 0 to 100, as some sheets' do.
RACE = """
(role a) (role b) (init (total 0)) (init (turn a))
(other a b) (other b a) (plus 0 1 1) (plus 1 1 2) (plus 2 1 3) (plus 3 1 4)
(plus 0 2 2) (plus 1 2 3) (plus 2 2 4) (plus 3 2 4)
(<= (legal ?p (add ?n)) (true (turn ?p)) (plus 0 ?n ?m))
(<= (legal ?q wait) (true (turn ?p)) (other ?p ?q))
(<= (next (total ?z)) (true (total ?x)) (does ?p (add ?y)) (plus ?x ?y ?z))
(<= (next (turn ?q)) (true (turn ?p)) (other ?p ?q))
(<= terminal (true (total 4)))
(<= (goal ?p 1000) (true (turn ?p)))
(<= (goal ?q -7) (true (turn ?p)) (other ?p ?q))
"""


def blueprint_of(game):
    return Blueprint(game.name, game.packed.rules)


@cache
def design(name, cores=2):
    return Design(Ring(blueprint_of(bundled(name))), cores)


def bench(design, simulator="verilator"):
    return Bench(design, simulate(design, simulator))
