"""What a study found. As JSON, these classes are a stored format: a field may be added, but not changed."""

from msgspec import Struct

FORMAT, VERSION = "propnet-study", 1
CONFIDENCE = 0.95


class Estimate(Struct, frozen=True):
    value: float
    low: float
    high: float


class Outcome(Struct):
    kind: str
    """`win`, `draw` or `unfinished`; where nobody competes, `full-score`, `lower-score` or `unfinished`."""
    winners: list[str]
    matches: int
    share: Estimate


class Lengths(Struct):
    """In steps. An unfinished match counts as long as the depth limit."""

    mean: float
    shortest: int
    median: int
    longest: int
    matches: list[int]
    """How many had each length, from 0."""


class Branching(Struct):
    """The number of ways in which the players, chance apart, can move in one position."""

    mean: float
    most: float
    by_step: list[float]


class Level(Struct):
    """Matches between equals."""

    playouts: int
    """For each legal move in casual play, and for each decision in skilled play."""
    matches: int
    outcomes: list[Outcome]
    mean_goals: dict[str, Estimate]
    """Over the finished matches; empty if there was none."""
    length: Lengths
    branching: Branching


class Solved(Struct):
    states: int
    goals: dict[str, float]


class NeverLegal(Struct):
    candidates: int
    """Each role's moves that grounding finds or `input` declares."""
    impossible: dict[str, list[str]]
    """Proven never to be legal."""
    unseen: dict[str, list[str]]
    """Legal in no position that the study met, though perhaps in another."""


class Rung(Struct):
    """Matches in which one player, in each seat equally often, thinks longer than the rest."""

    playouts: int
    against: int
    """The others' playouts; 0 is random play."""
    matches: int
    win_share: Estimate | None
    """Those who tie for first share the win, and all share an unfinished match. None if nobody competes."""
    mean_goal: Estimate | None


class Predictor(Struct):
    """How well it names the outcomes of the test matches. Progress is a share of a match's own length."""

    accuracy: Estimate
    by_progress: list[Estimate]
    by_training_size: list[Estimate]
    """Empty for a predictor that is not trained."""
    stays_put_from: Estimate
    """The mean progress after which the prediction no longer changes."""
    stays_right_from: Estimate
    """The same, but 1 for a match whose last prediction is wrong."""


class Prediction(Struct):
    level: str
    question: str
    training_sizes: list[int]
    """In matches. All figures but `by_training_size` are for the last."""
    test_matches: int
    progress: list[float]
    """The middle of each part of a match."""
    playouts: int
    baseline: Estimate
    """The accuracy of always naming the training matches' commonest outcome."""
    predictors: dict[str, Predictor]


class Study(Struct, kw_only=True):
    game: str
    roles: list[str]
    players: list[str]
    competitive: bool
    constant_sum: bool
    hides_information: bool
    goal_range: tuple[int, int] = (0, 100)
    levels: dict[str, Level]
    """`random`, and `casual` and `skilled` unless they are left out."""
    best_play: Solved | None = None
    never_legal: NeverLegal | None = None
    thinking: list[Rung] | None = None
    prediction: Prediction | None = None
    left_out: dict[str, str]
    """The reason for each level or section that is missing."""
    cut_short: list[str]
    """The parts that ran out of time. If there is none, the seed fixes everything here."""


class Report(Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    confidence: float = CONFIDENCE
    seed: int
    effort: float
    depth_limit: int
    studies: list[Study]
