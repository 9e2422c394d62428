"""Whichever way the logic engine goes about a sheet, it means what the naive evaluator means."""

from random import Random

import pytest

import propnet
from propnet.logic import evaluator, planner, python_source, recursion, subgoals
from tests.support.agreement import check_position, examine, random_match
from tests.support.bundled import bundled
from tests.support.naive import NaiveGame
from tests.support.random_sheets import random_sheet

# Each makes small sheets take a path that only large ones otherwise would.
WAYS = {
    "as it comes": [],
    "in written order": [
        (planner.Planner, "plans", lambda self, goal: planner.plans_as_written(self._book, goal)),
        (evaluator, "_WORK_TO_STORE_ALL", 0),
    ],
    "with the queue": [(recursion, "_DEEPEST_DESCENT", 0), (evaluator, "_WORK_TO_STORE_ONE", 400)],
    "in stages": [
        (python_source, "_MOST_LOOPS", 2),
        (subgoals, "_MOST_IDLE_SYMBOLS", 0),
        (python_source, "_FEWEST_ROWS_TO_THIN", 0),
    ],
    "with plain patterns": [(subgoals, "_LARGEST_PATTERN", 0), (planner, "_MOST_EFFORT", 0)],
    "cut short and planned again": [(evaluator, "_USUAL_WORK", 50), (evaluator, "_REPLAN_AT", (1, 5000))],
}
THINGS = ["a", "b", "f", "(f a)", "(f b)", "(f a b)", "(g (f a))"]
VARIABLES = ["?x", "?y", "?z"]


@pytest.fixture(params=WAYS)
def _every_way(request, monkeypatch):
    for setting in WAYS[request.param]:
        monkeypatch.setattr(*setting)


def tangled_sheet(seed):
    """Nested terms, repeated variables and mutual recursion, with every relation shown as legal moves."""
    random = Random(seed)
    arities = [random.randint(0, 3) for _ in range(6)]

    def term(leaves, depth=0):
        if depth < 2 and random.random() < 0.25:
            arguments = [term(leaves, depth + 1) for _ in range(random.choice([1, 1, 2]))]
            return f"({random.choice('ffg')} {' '.join(arguments)})"
        return random.choice(leaves if leaves and random.random() < 0.85 else THINGS[:4])

    def sentence(relation, leaves):
        arguments = [term(leaves) for _ in range(arities[relation] if relation >= 0 else 2)]
        if relation >= 0:
            return f"(r{relation} {' '.join(arguments)})"
        return random.choice(["(true (e {} {}))", "(true (e {} {}))", "(link {} {})", "(true {})"]).format(
            *arguments
        )

    def test(below, bound):
        kind = random.random()
        if kind < 0.25:
            return f"(or {test(below, bound)} {sentence(random.randrange(-2, below + 2), bound)})"
        if kind < 0.5:
            return random.choice(["{}", "(not {})"]).format(f"(distinct {term(bound)} {term(bound)})")
        return f"(not {sentence(random.randrange(-2, below), bound)})"

    rules = ["(role p) (goal p 0) (legal p wait) (<= terminal (true over))"]
    for thing in THINGS:
        rules.append(f"(thing {thing}) (link {thing} {random.choice(THINGS)})")
    for relation, arity in enumerate(arities):
        below = relation - relation % 2  # each pair of relations may use one another, but not negated
        for _ in range(random.randint(2, 4)):
            body = [sentence(random.randrange(-3, below + 2), VARIABLES) for _ in range(random.randint(0, 2))]
            bound = [variable for variable in VARIABLES if variable in "".join(body)]
            if random.random() < 0.2:
                body.append(f"(or {sentence(random.randrange(-2, below + 2), VARIABLES)} (link ?x ?y))")
            body += [test(below, bound) for _ in range(random.randint(0, 2))]
            head = sentence(relation, bound)
            body += [f"(thing {variable})" for variable in bound if variable in head]  # keeps it finite
            rules.append(f"(<= {head} {' '.join(random.sample(body, len(body)))})")
        whole = f"(r{relation} {' '.join(VARIABLES[:arity])})"
        rules.append(f"(<= (legal p {whole}) {whole})")
    rules.append("(<= (next (e ?x ?y)) (thing ?x) (thing ?y) (does p wait)) (<= (next ?x) (thing ?x))")
    return "\n".join(rules)


def check_tangled_sheet(seed):
    """Return how many sentences were derived."""
    rules, game, random = (
        NaiveGame(tangled_sheet(seed)),
        propnet.loads(tangled_sheet(seed), engine="logic"),
        Random(seed),
    )
    pool, derived = [*THINGS, *(f"(e {x} {y})" for x in THINGS for y in THINGS)], 0
    for size in (3, 12, 30):
        position = examine(rules, frozenset(random.sample(pool, size)), random)
        check_position(game, position)
        derived += len(position.legal[0])
    return derived


@pytest.mark.usefixtures("_every_way")
def test_tangled_sheets():
    assert sum(map(check_tangled_sheet, range(12))) > 12 * 3 * 10


@pytest.mark.usefixtures("_every_way")
def test_random_games():
    for seed in range(20, 24):
        rules, random = NaiveGame(random_sheet(seed)), Random(seed)
        game = propnet.loads(random_sheet(seed), engine="logic")
        for state in random_match(rules, random, depth_limit=5):
            check_position(game, examine(rules, state, random))


def sheet(rules):
    return propnet.loads(f"(role p) (goal p 0) (legal p wait) {rules}", engine="logic")


def moves(game, state=None):
    return set(game.legal_moves(state or game.initial_state, "p")) - {"wait"}


LOSER_MOVES = """(<= (wins ?x) (true (edge ?x ?y)) (not (wins ?y))) (<= (legal p ?x) (wins ?x))
    (<= (next (edge ?x ?y)) (true (edge ?y ?x)))"""


def test_negation_within_a_cycle_is_settled_however_long_the_line():
    game = sheet(LOSER_MOVES + " ".join(f"(init (edge {n} {n + 1}))" for n in range(90)))
    assert moves(game) == {str(n) for n in range(1, 90, 2)}


def test_a_paradox_that_only_some_state_has_is_named_there():
    game = sheet(f"{LOSER_MOVES} (init (edge a b))")
    with pytest.raises(propnet.SheetError, match=r"1:\d+: .*negation: \(wins a\), \(wins b\)"):
        moves(game, game.state(["(edge a b)", "(edge b a)"]))
    assert moves(game) == {"a"}


def test_recursion_and_chains_of_rules_may_be_deeper_than_the_stack():
    edges = " ".join(f"(init (edge {n} {n + 1}))" for n in range(1500))
    chain = " ".join(f"(<= r{n + 1} r{n})" for n in range(1100))
    game = sheet(f"""{edges} {chain}
        (<= (far ?x) (true (edge ?x 1500))) (<= (far ?x) (true (edge ?x ?y)) (far ?y))
        (<= r0 (far 0)) (<= (legal p go) r1100)""")
    assert moves(game) == {"go"}


def test_a_rule_may_have_more_loops_than_python_allows():
    path = " ".join(f"(true (edge ?n{n} ?n{n + 1}))" for n in range(41))
    game = sheet(f"(init (edge a b)) (init (edge b a)) (init (edge b c)) (<= (legal p (to ?n0 ?n41)) {path})")
    assert moves(game) == {"(to a b)", "(to b a)", "(to b c)"}


def test_symbols_that_pile_up_down_a_chain_do_not_multiply_the_code():
    def level(n):
        bits = " ".join(f"?b{bit}" for bit in range(n))
        bound = " ".join(f"(true (bit ?b{bit}))" for bit in range(n))
        return f"(<= (all{n} {bits}) {bound} {f'(all{n + 1} {bits} 0) (all{n + 1} {bits} 1)' * (n < 10)})"

    game = sheet(f"(init (bit 0)) (init (bit 1)) (<= (legal p go) all0) {' '.join(map(level, range(11)))}")
    assert moves(game) == {"go"}
    assert len(game._engines.logic()._evaluator._programs[0]._goals) < 200


def test_only_what_is_asked_is_derived():
    game = sheet("""(number 0) (<= (number (s ?x)) (number ?x)) (init (s (s 0))) (init (s x))
        (<= (legal p ?n) (true ?n) (number ?n))""")
    assert moves(game) == {"(s (s 0))"}


def test_a_question_that_would_grow_for_ever_is_answered_from_the_facts():
    game = sheet("""(init (top (s (s 0)))) (<= (under ?x) (true (top ?x))) (<= (under ?x) (under (s ?x)))
        (<= (legal p yes) (under 0)) (<= (legal p no) (under x))""")
    assert moves(game) == {"yes"}


def test_symbols_never_become_python():
    symbols = ["work", "key", "None", "'", '"""', "a\\", "import", "c0", "{x}", "__builtins__.exit"]
    facts = " ".join(f"(init ({symbol} {symbol})) ({symbol} {symbol})" for symbol in symbols)
    rules = " ".join(f"(<= (legal p ?{s}) (true ({s} ?{s})) ({s} ?{s}))" for s in symbols)
    assert moves(sheet(facts + rules)) == set(symbols)


def test_moves_come_in_the_propnet_s_order():
    slow, fast, random = bundled("breakthrough", "logic"), bundled("breakthrough"), Random(1)
    state = fast.initial_state
    for _ in range(20):
        legal = [fast.legal_moves(state, role) for role in fast.roles]
        assert [slow.legal_moves(state, role) for role in slow.roles] == legal
        state = slow.next_state(state, list(map(random.choice, legal)))
