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
