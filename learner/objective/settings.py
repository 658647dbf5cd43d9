"""Every number of the default method that was chosen by measurement, with its reason.

One set serves all tables. The code reads `settings` when it runs, so a benchmark can assign to a
field. Limits on memory and the cost of a step in work stand by their code.
"""

from dataclasses import dataclass


@dataclass(slots=True)
class Settings:
    # Graphs: the objective

    # What a bit of model costs against a bit of errors, at some numbers of rows. Few rows cannot
    # pay for any model, and many can pay for accidents.
    weight_by_rows: tuple[tuple[int, float], ...] = (
        (4, 0.08),
        (16, 0.15),
        (64, 0.35),
        (200, 0.6),
        (1000, 0.6),
        (12000, 0.65),
        (32000, 1.3),
    )
    # Models are ranked at this multiple of the weight, up to 1. A low weight lets a search cross
    # plateaus, but would flatter the largest model.
    strictness: float = 1.5
    # Charged for each written test in the ranking, so that of two like formulas the shorter wins.
    node_bits: float = 0.25
    # What some model must save, at a weight of 1, for the labels to be told from chance.
    evidence_bits: float = 3.0
    # Fewer rows than this seldom prove anything, so their model is kept and marked as doubtful.
    evidence_rows: int = 50
    # Rows of unknown class for each bit of model: training counts flatter what was chosen on them.
    doubt_rows: float = 0.15
    # The default of `min_rows`, and the largest share of a small table that it may come to.
    min_rows: int = 5
    min_rows_share: float = 0.05

    # Graphs: the work

    # The starts see this many words of 64 rows, on columns with many tests and on yes/no columns.
    race_words: int = 80
    binary_race_words: int = 256
    # Work for each row, for one start and again for its search. Yes/no columns get more, since
    # there an exact formula may be waiting to be found.
    row_work: float = 4e3
    binary_row_work: float = 1.5e4
    # A smaller table gets the work of this many rows, since the cost of each step is then fixed.
    least_rows: int = 2000
    binary_least_rows: int = 6700
    # The winner is searched again on this many words.
    final_words: int = 1024
    # What scores within this multiple of the incumbent is worth more work.
    margin: float = 1.15
    # The winner gets another round of search while the last took this share off its score.
    still_gaining: float = 0.02
    # A first draft is worked on if it is behind by this share of the bound or of its saving.
    hope_share: float = 0.3
    # The race ends at a model with under this share of rows wrong, and this many bits for each row.
    solved_error_share: float = 0.0004
    solved_row_bits: float = 0.03

    # Graphs: the starts

    # Trees and layers grow at this share of the weight: the search prunes better than it grows.
    growth_share: float = 0.67
    # Two open nodes of a layer merge if that loses fewer bits than this; each value is tried.
    merge_bits: tuple[float, ...] = (2.0, 0.5)
    # The most open nodes in a layer.
    layer_width: int = 48
    # A wrong row weighs this much more while rules cover a class: later rules cannot take it back.
    rule_caution: float = 3.0
    # The beam of a draft of rules, and then those that improve it.
    beam_widths: tuple[int, ...] = (3, 6, 24)
    # The least work for improving a draft of rules that is well ahead, and may become exact.
    rule_polish_work: float = 3e8
    # Rounds of fringe features without a smaller tree: one often pays only a round or two later.
    fringe_patience: int = 3
    # The words on which exclusive-ors are scanned; what stands out is then judged on all.
    scan_words: int = 8
    # While nothing has been found, parities get this many budgets: triples of 1,000 columns fit.
    blind_budgets: float = 10
    # The largest share of its rows that a link of a chain may get wrong. A mere vote gets more.
    link_error_share: float = 0.15
    # In level merging, the agreeing rows that outweigh one that conflicts; each value is tried.
    conflict_weights: tuple[float, ...] = (3.0, 10.0, 1000.0)
    # Level merging on the incumbent's weightiest tests: log2 of their table's cells over the rows.
    focus_sizes: tuple[float, ...] = (-1.6, 0.4, -0.6)

    # Graphs: the moves

    # The targets tried as children of a new node, besides the site's own and its children.
    shortlist: int = 6
    # An edit is checked if it is expected to lose fewer bits than this, since prices are estimates.
    edit_slack_bits: float = 2.0
    # A column on which a model has this many tests is read again from the raw rows.
    lookup_tests: int = 5


settings = Settings()
