"""The arrays that the tree kernels share."""

from typing import NamedTuple

import numpy as np

# What a split improves. AGREEMENT counts the rows that a surrogate sends the primary's way.
SQUARES, GINI, ENTROPY, AGREEMENT = range(4)
# Which waiting node is split next. It matters only when the number of splits is limited.
DEPTH_FIRST, BREADTH_FIRST, BEST_FIRST = range(3)
# What becomes of a row that neither the split nor a surrogate can place.
STAY, FOLLOW_MAJORITY, OWN_BRANCH = range(3)
# The sides of a split, which are also the children's order.
LOW, HIGH, UNKNOWN = range(3)
# A tally is a row of sums: size, weight, then one amount per class. Squared error has two
# amounts, the negative and the positive part of weight × (y − mean).
SIZE, WEIGHT, AMOUNTS = range(3)

MISSING_CODE = 2**32 - 1
UNLIMITED = 2**31 - 1
# A split on a factor with no more levels than this lists them all, so a lookup needs no search.
LISTED_LEVELS = 32
# A bin's code takes one byte, and a bundle of variables' codes takes one word.
N_BINS, MISSING_BIN, BUNDLE = 256, 255, 4


def _record(**fields: str) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


# One row of a node, as the split search reads it. For squared error its first four fields are a
# tally. For classes, `slot` is the place in a tally that its weight goes to.
ITEM = _record(size="f8", weight="f8", negative="f8", positive="f8", slot="u4")

# `jump` leads from a node to its LOW child, and is 0 at a leaf. The node's rows are
# `rows[start:stop]`. `budget` bounds the risk that splits below it can still save after paying for
# those above. `low_weight` and `high_weight` are what the split itself sent each way, which the
# grower records only for surrogates.
NODE = _record(
    size="f8", weight="f8", mean="f8", squares="f8", risk="f8", budget="f8", low_weight="f8",
    high_weight="f8", parent="i4", jump="i4", n_children="i4", start="i4", stop="i4", depth="i4",
    n_splits="i4", n_surrogates="i4",
)  # fmt: skip

# A number goes LOW if it is below `cut`, that is if its code is at most `code`. For a factor, `cut`
# is NaN and `levels[first:last]` holds 4 × level + side, in order. `size` counts the rows that
# have the variable, or that a surrogate placed.
# `flipped` says that the LOW side has the larger mean response.
SPLIT = _record(
    gain="f8", cut="f8", size="f8", variable="i4", code="u4", first="i4", last="i4", flipped="?"
)

# A step is all that prediction reads of a node. Its `jump` leads to the HIGH child, and one less
# to the LOW one; a leaf has jump 0 and cut −∞. A factor or a missing value takes the detour, whose
# `fallback` is the jump for a row that cannot be placed.
STEP = _record(cut="f8", variable="u4", jump="u4")
DETOUR = _record(first="i4", last="i4", fallback="i4", n_surrogates="u2", unseen_goes_high="?")
# Where a node's keys start in a tile, and its HIGH child. A leaf is its own child.
GATE = _record(place="u4", high="u4")


class Columns(NamedTuple):
    """The predictors, one per row of `values` and of `codes`."""

    values: np.ndarray
    codes: np.ndarray  # In the order of the values, and equal only where those are.
    span: np.ndarray  # Each variable's codes are below this.
    n_levels: np.ndarray  # 0 unless the variable is an unordered factor.
    incomplete: np.ndarray
    density: np.ndarray  # The share of rows whose code is not 0. Counts and dummies have few.
    # Those rows are `listed_rows[list_starts[j] : list_starts[j + 1]]`, for some sparse variables.
    listed_rows: np.ndarray
    list_starts: np.ndarray


class Target(NamedTuple):
    """What is predicted: numbers (`n_classes` is 0), or class codes held as floats."""

    y: np.ndarray
    weights: np.ndarray
    n_classes: int


class Rules(NamedTuple):
    """How a tree grows. A size counts distinct rows, or their weight with `size_is_weight`."""

    criterion: int = SQUARES
    min_split: float = 2.0
    min_leaf: float = 1.0
    min_gain: float = 0.0
    size_is_weight: bool = False
    max_depth: int = UNLIMITED
    max_splits: int = UNLIMITED
    order: int = DEPTH_FIRST
    mtry: int = 0  # Variables drawn at each node; 0 takes all of them, in order.
    unplaced: int = STAY
    n_competitors: int = 0
    n_surrogates: int = 0
    use_surrogates: bool = True
    # With three or more classes, every subset of up to this many levels is tried.
    exhaustive_levels: int = 20
    orient: bool = False  # Whether to fill in each split's `flipped`. Surrogates need it.


class Preferences(NamedTuple):
    """The rules that are arrays."""

    cost: np.ndarray  # Divides each variable's gain.
    monotone: np.ndarray  # +1 or −1 where the mean may only rise or only fall with the variable.
    loss: np.ndarray  # Risk of a unit of weight, by true and predicted class. May be empty.
    surrogate_weights: np.ndarray


class Trees(NamedTuple):
    """Trees as prediction reads them: one after another, with parents before children."""

    roots: np.ndarray
    steps: np.ndarray
    detours: np.ndarray  # May be empty, for trees that never meet a factor or a missing value.
    surrogates: np.ndarray  # Nodes × surrogates, best first.
    levels: np.ndarray
    n_levels: np.ndarray  # As in `Columns`.


def first_trees(trees: Trees, count: int) -> Trees:
    end = trees.roots[count] if count < len(trees.roots) else len(trees.steps)
    return trees._replace(roots=trees.roots[:count], steps=trees.steps[:end])


class Grown(NamedTuple):
    """Trees with all that the grower learnt about their nodes."""

    trees: Trees
    nodes: np.ndarray
    class_weights: np.ndarray  # Nodes × classes.
    splits: np.ndarray  # Nodes × (the split, then its competitors).


class Bins(NamedTuple):
    """For a tree that cuts numbers only between bins: the bins, and each leaf's tallies by bin.

    Here a tally is a pair, which is quicker to add: a weight, and weight × y. Unless every weight
    is 1, a second layer of pairs counts the rows. So the last layer always does.
    """

    codes: np.ndarray  # Bundles × rows.
    least: np.ndarray  # Variables × bins: each one's least value.
    greatest: np.ndarray
    has_factors: bool  # They are searched by their rows, as without bins.
    pairs: np.ndarray  # Layers × rows × 2: what the rows that are being tallied add.
    mean_square: np.ndarray  # Of y in the tree's sample.
    tallies: np.ndarray  # Slots × bundles × layers × BUNDLE × bins × 2.
    slots: np.ndarray  # Each node's place in `tallies`. The root's is 0.
    n_slots: np.ndarray


class Lanes(NamedTuple):
    """For searching several variables at once. From `keys` to `best`, each has a column."""

    pairs: np.ndarray  # These two are the `sorting_networks`.
    networks: np.ndarray
    keys: np.ndarray
    counts: np.ndarray  # One row: the numbers of keys.
    weights: np.ndarray  # These three have a row for each key.
    amounts: np.ndarray
    class_totals: np.ndarray
    class_sums: np.ndarray  # A running tally.
    best: np.ndarray  # Two rows: the best cut's gain, and the number of keys above it.
    by_density: np.ndarray  # All the variables.
    suited: np.ndarray
    gains: np.ndarray  # By variable: the best cut's gain and last LOW code.
    codes: np.ndarray


class Scratch(NamedTuple):
    """The grower's working memory. Its kernels allocate nothing."""

    rows: np.ndarray
    high_rows: np.ndarray
    unplaced: np.ndarray
    known_rows: np.ndarray
    sides: np.ndarray
    items: np.ndarray
    known_items: np.ndarray
    marks: np.ndarray
    nonzero_rows: np.ndarray
    nonzero_items: np.ndarray
    keys: np.ndarray
    picked: np.ndarray
    order: np.ndarray
    spare_order: np.ndarray
    counters: np.ndarray
    tallies: np.ndarray
    total: np.ndarray
    known_total: np.ndarray
    left: np.ndarray
    lowest: np.ndarray
    zero: np.ndarray
    place_of_level: np.ndarray
    present_levels: np.ndarray
    level_scores: np.ndarray
    variables: np.ndarray
    waiting: np.ndarray
    random_state: np.ndarray
    levels_used: np.ndarray
    lanes: Lanes
    bins: Bins | None
