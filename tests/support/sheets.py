"""Rule sheets of any size, whose right results are known."""


def _successors(name, first, last):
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
    {_successors("later", 0, steps)} {_successors("higher", -steps, steps)} {signs}
    (<= (next (clock ?u)) (true (clock ?t)) (later ?t ?u))
    (<= (next (place ?q)) (true (place ?p)) climbs (higher ?p ?q))
    (<= (next (place ?q)) (true (place ?p)) falls (higher ?q ?p))
    (<= (next (place ?p)) (true (place ?p)) (not climbs) (not falls))
    (<= terminal (true (clock {steps})))
    (<= (goal walker 100) (true (place ?p)) (above ?p))
    (<= (goal walker 50) (true (place 0)))
    (<= (goal walker 0) (true (place ?p)) (below ?p))"""
