"""Games of one player, each of which calls for another way of planning."""

import random

from tests.support.sheets import successors


def latin_square(size):
    """Its moves commute. Both diagonals must have no repeat either."""
    indices = range(1, size + 1)
    lines = [f"(on {x} {y} (row {x})) (on {x} {y} (column {y}))" for x in indices for y in indices]
    lines += [f"(index {x}) (on {x} {x} down) (on {x} {size + 1 - x} up)" for x in indices]
    return f"""(role p) {" ".join(lines)} (legal p stop) (<= (next stopped) (does p stop))
        (<= (filled ?x ?y) (true (cell ?x ?y ?n))) (<= (has ?l ?n) (true (cell ?x ?y ?n)) (on ?x ?y ?l))
        (<= (barred ?x ?y ?n) (on ?x ?y ?l) (has ?l ?n))
        (<= (empty ?x ?y) (on ?x ?y ?l) (not (filled ?x ?y)))
        (<= (legal p (put ?x ?y ?n)) (empty ?x ?y) (index ?n) (not (barred ?x ?y ?n)))
        (<= (next (cell ?x ?y ?n)) (does p (put ?x ?y ?n))) (<= (next (cell ?x ?y ?n)) (true (cell ?x ?y ?n)))
        (<= open (empty ?x ?y)) (<= terminal (not open)) (<= terminal (true stopped))
        (<= (goal p 100) (not open)) (<= (goal p 0) open)"""


def lamps(count, steps):
    """A switch flips its lamp and the next. All must be lit after just so many steps."""
    return f"""(role p) (init (step 0)) {successors("tick", 0, steps)} {successors("beside", 0, count - 1)}
        (<= (lamp ?a) (beside ?a ?b)) (<= (lamp ?b) (beside ?a ?b)) (<= (legal p (flip ?a)) (lamp ?a))
        (<= (hit ?a) (does p (flip ?a))) (<= (hit ?b) (does p (flip ?a)) (beside ?a ?b))
        (<= (next (lit ?a)) (hit ?a) (not (true (lit ?a))))
        (<= (next (lit ?a)) (true (lit ?a)) (not (hit ?a)))
        (<= (next (step ?b)) (true (step ?a)) (tick ?a ?b)) (<= dark (lamp ?a) (not (true (lit ?a))))
        (<= terminal (true (step {steps}))) (<= (goal p 100) (not dark)) (<= (goal p 0) dark)"""


def tower(discs, steps):
    """Hanoi, where resigning is worth 5 and running out of steps nothing."""
    facts = [f"(init (at {disc} a)) (disc {disc})" for disc in range(discs)]
    facts += [f"(smaller {a} {b})" for b in range(discs) for a in range(b)]
    return f"""(role p) (peg a) (peg b) (peg c) (init (step 0)) {" ".join(facts)}
        {successors("tick", 0, steps)}
        (<= (blocked ?d ?p) (true (at ?e ?p)) (smaller ?e ?d)) (legal p resign)
        (<= (legal p (move ?d ?q)) (true (at ?d ?p)) (peg ?q) (distinct ?p ?q)
            (not (blocked ?d ?p)) (not (blocked ?d ?q)))
        (<= (moved ?d) (does p (move ?d ?q))) (<= (next (at ?d ?q)) (does p (move ?d ?q)))
        (<= (next (at ?d ?p)) (true (at ?d ?p)) (not (moved ?d))) (<= (next resigned) (does p resign))
        (<= (next (step ?b)) (true (step ?a)) (tick ?a ?b)) (<= astray (disc ?d) (not (true (at ?d c))))
        (<= terminal (not astray)) (<= terminal (true resigned)) (<= terminal (true (step {steps})))
        (<= (goal p 100) (not astray)) (<= (goal p 5) (true resigned))
        (<= (goal p 0) astray (not (true resigned)))"""


def random_puzzle(seed):
    """Five steps, in which moves set, clear and flip bits. No move clears bits 0 and 1, or sets bit 2."""
    lots = random.Random(seed)

    def holds(bit):
        return lots.choice([f"(true (bit {bit}))", f"(not (true (bit {bit})))"])

    rules = [
        "(legal p (m 1)) (legal p (m 2)) (legal p (m 4)) (init (bit 2)) (sets 1 0) (sets 2 1) (clears 3 2)"
    ]
    for move in range(5):
        rules.append(f"(<= (legal p (m {move})) {holds(lots.randrange(3, 7))})")
        for bit in lots.sample(range(3, 7), 2):
            rules.append(f"(<= ({lots.choice(['sets', 'clears'])} {move} {bit}) {holds(lots.randrange(7))})")
            rules.append(f"(<= (sets {move} {bit}) (not (true (bit {bit}))) {holds(lots.randrange(7))})")
    return f"""(role p) (init (step 0)) {successors("tick", 0, 5)} {" ".join(rules)}
        (<= (next (bit ?b)) (does p (m ?m)) (sets ?m ?b)) (<= (cleared ?b) (does p (m ?m)) (clears ?m ?b))
        (<= (next (bit ?b)) (true (bit ?b)) (not (cleared ?b)))
        (<= (next (step ?b)) (true (step ?a)) (tick ?a ?b))
        (<= won (true (bit 0)) (not (true (bit 1))) (true (bit 2)) {holds(3)} {holds(4)})
        (<= fair {holds(1)} {holds(5)}) (<= terminal (true (step 5)))
        (<= terminal (true (bit 1)) (true (bit 6)))
        (<= (goal p 100) won) (<= (goal p 40) fair (not won)) (<= (goal p 0) (not fair) (not won))"""
