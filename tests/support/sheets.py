"""Rule sheets of any size, whose right results are known."""


def successors(name, first, last):
    return " ".join(f"({name} {n} {n + 1})" for n in range(first, last))


def symmetric_walk(steps, moves):
    """The first third of the moves go down, the last third go up, and the others stay. The mean is 50."""
    down, *stays, up = (f"(go {n:03})" for n in range(moves))
    third = len(stays) // 3
    downs, ups = [down, *stays[:third]], [up, *stays[len(stays) - third :]]
    signs = " ".join(f"(above {n}) (below -{n})" for n in range(1, steps + 1))
    return f"""(role walker) (init (clock 0)) (init (place 0))
    {" ".join(f"(legal walker {move})" for move in (down, *stays, up))}
    {" ".join(f"(<= falls (does walker {move}))" for move in downs)}
    {" ".join(f"(<= climbs (does walker {move}))" for move in ups)}
    {successors("later", 0, steps)} {successors("higher", -steps, steps)} {signs}
    (<= (next (clock ?u)) (true (clock ?t)) (later ?t ?u))
    (<= (next (place ?q)) (true (place ?p)) climbs (higher ?p ?q))
    (<= (next (place ?q)) (true (place ?p)) falls (higher ?q ?p))
    (<= (next (place ?p)) (true (place ?p)) (not climbs) (not falls))
    (<= terminal (true (clock {steps})))
    (<= (goal walker 100) (true (place ?p)) (above ?p))
    (<= (goal walker 50) (true (place 0)))
    (<= (goal walker 0) (true (place ?p)) (below ?p))"""


def trap(lost, drawn, won):
    """`ann` may `settle` for a draw, `gamble` on a slip by `bob`, or `press` on to a win in three steps."""
    return f"""(role ann) (role bob) (init (at start))
    (way ann start settle level) (way ann start gamble bet) (way ann start press push)
    (way bob bet slip won) (way bob bet answer lost) (way bob push dodge last) (way bob push duck last)
    (way ann last strike won) (way ann last miss lost)
    (pays level {drawn} {drawn}) (pays won {won} {lost}) (pays lost {lost} {won})
    (<= (legal ?r ?m) (true (at ?p)) (way ?r ?p ?m ?q))
    (<= (legal ?r wait) (role ?r) (true (at ?p)) (way ?o ?p ?m ?q) (distinct ?r ?o))
    (<= (next (at ?q)) (true (at ?p)) (does ?r ?m) (way ?r ?p ?m ?q))
    (<= terminal (true (at ?p)) (pays ?p ?a ?b))
    (<= (goal ann ?a) (true (at ?p)) (pays ?p ?a ?b)) (<= (goal bob ?b) (true (at ?p)) (pays ?p ?a ?b))"""


def late_verdict(steps):
    """The first move decides, but the game ends only after this many steps, each with a choice."""
    return f"""(role ann) (init (clock 0)) {successors("later", 0, steps)} (legal ann good) (legal ann bad)
    (<= (next (clock ?u)) (true (clock ?t)) (later ?t ?u)) (<= (next (last ?m)) (does ann ?m))
    (<= (next won) (or (true won) (and (true (clock 0)) (does ann good))))
    (<= terminal (true (clock {steps})))
    (<= (goal ann 100) (true won)) (<= (goal ann 0) (not (true won)))"""


def in_a_row(width, height, *, misere=False):
    """Two roles put stones anywhere. Three in a line end the game, and win it unless it is `misere`."""
    facts = [f"(column {x})" for x in range(width)] + [f"(row {y})" for y in range(height)]
    cells = {(x, y) for x in range(width) for y in range(height)}
    lines = [
        line
        for x, y in sorted(cells)
        for dx, dy in ((1, 0), (0, 1), (1, 1), (1, -1))
        if cells.issuperset(line := [(x + step * dx, y + step * dy) for step in range(3)])
    ]
    rules = [f"(<= (line ?r) {' '.join(f'(true (stone {x} {y} ?r))' for x, y in line)})" for line in lines]
    made, suffered = (0, 100) if misere else (100, 0)
    return f"""(role one) (role two) (rival one two) (rival two one) (init (turn one))
        {" ".join(facts + rules)}
        (<= (taken ?x ?y) (true (stone ?x ?y ?r)))
        (<= (free ?x ?y) (column ?x) (row ?y) (not (taken ?x ?y)))
        (<= (legal ?r (put ?x ?y)) (true (turn ?r)) (free ?x ?y))
        (<= (legal ?r wait) (rival ?r ?s) (true (turn ?s)))
        (<= (next (stone ?x ?y ?r)) (does ?r (put ?x ?y)))
        (<= (next (stone ?x ?y ?r)) (true (stone ?x ?y ?r)))
        (<= (next (turn ?s)) (true (turn ?r)) (rival ?r ?s))
        (<= room (free ?x ?y)) (<= terminal (not room)) (<= terminal (line ?r))
        (<= (goal ?r {made}) (line ?r))
        (<= (goal ?r {suffered}) (rival ?r ?s) (line ?s) (not (line ?r)))
        (<= (goal ?r 50) (role ?r) (not (line one)) (not (line two)))"""


def draft(cards):
    """Two roles take cards in turn until none is left. Card n is worth n, and the larger hand wins."""
    total = cards * (cards + 1) // 2
    sums = [f"(sum {a} {b} {a + b})" for a in range(total) for b in range(1, cards + 1) if a + b <= total]
    ends = [f"(pays {a} {100 * (2 * a > total)} {100 * (2 * a <= total)})" for a in range(total + 1)]
    return f"""(role one) (role two) (rival one two) (rival two one) (init (turn one)) (init (hand 0))
        {" ".join([f"(init (card {n}))" for n in range(1, cards + 1)] + sums + ends)}
        (<= (legal ?r (take ?n)) (true (turn ?r)) (true (card ?n)))
        (<= (legal ?r wait) (rival ?r ?s) (true (turn ?s)))
        (<= (gone ?n) (does ?r (take ?n)))
        (<= (next (card ?n)) (true (card ?n)) (not (gone ?n)))
        (<= (next (hand ?c)) (true (hand ?a)) (does one (take ?b)) (sum ?a ?b ?c))
        (<= (next (hand ?a)) (true (hand ?a)) (does one wait))
        (<= (next (turn ?s)) (true (turn ?r)) (rival ?r ?s))
        (<= some (true (card ?n))) (<= terminal (not some))
        (<= (goal one ?g) (true (hand ?a)) (pays ?a ?g ?h))
        (<= (goal two ?h) (true (hand ?a)) (pays ?a ?g ?h))"""
