"""The numbers chosen by measurement that take a table to its evidence and its candidate tests.

The code reads `settings` when it runs, so a benchmark can assign to a field.
"""

from dataclasses import dataclass


@dataclass(slots=True)
class TableSettings:
    # Evidence

    # So few distinct rows, or so few repeats, can buy only a few tests, and are taken as they come.
    few_rows: int = 20
    # The weight of this many of the heaviest rows is passed over when copies are counted.
    heavy_rows: int = 3
    # A smaller design effect is within what chance gives.
    least_design_effect: float = 1.25
    # Rows that agree may be copies if chance would give each fewer repeats than this.
    chance_repeats: float = 0.05
    # They are draws if their labels differ this share as often as those of any two rows.
    draw_disagreement: float = 0.2
    # Equal counts are real in a table with at most this many cells for each value of some column.
    lookup_cells: int = 128
    # The rows that are looked at to tell copies from draws, and classes from an amount.
    probed_rows: int = 8192
    # The ranges into which a column is cut for a rough measure of what it explains.
    rough_bins: int = 6

    # Targets

    # So few whole numbers are classes, unless most rows have their own.
    few_values: int = 10
    # More are an amount if their order is this many times as predictable as a random order.
    order_gain: float = 2.5
    # The bands into which an amount is cut for the search of graphs.
    amount_bands: int = 5

    # Identifiers

    # Text names the rows if it has this many values, and this many for each row.
    least_names: int = 10
    names_per_row: float = 0.9
    # Whole numbers count the rows if they avoid this many repeats that chance would give.
    least_clashes: int = 7

    # The rows that the search sees

    search_rows: int = 1 << 16
    # Of those, the classes keep at least equal parts of this share.
    rare_share: float = 0.25

    # Thresholds

    # A column with no more gaps between its values has a threshold in each.
    all_gaps_up_to: int = 32
    # Otherwise there are thresholds at this many quantiles. The 27ths include the coarse 9ths.
    quantiles: int = 26
    # These and the entropy cuts have short names, since few rows cannot justify more.
    coarse_quantiles: int = 8
    # The share of the code space for the other thresholds.
    fine_share: float = 0.1
    # At most this many more thresholds stand where they tell most about the class.
    entropy_cuts: int = 6
    # They are looked for among this many gaps.
    grid_gaps: int = 1024
    # "is missing" is cheaper than any threshold that would only imitate it.
    missing_bits: float = 2.0

    # Sets of categories

    # A column with no more categories, counting the blank, offers every subset.
    all_subsets_up_to: int = 5
    # Otherwise it offers this many single categories.
    singles: int = 64
    # It also offers this many subsets, chosen by the rates of this many of the largest classes.
    subsets: int = 16
    subset_classes: int = 8
    # The share of the code space for subsets as against single categories.
    subset_share: float = 0.25
    # Chosen subsets fit noise so well that they cost this multiple of their bits.
    chosen_markup: float = 1.5
    # Rows that pull the rate of a rare category towards that of the table.
    rate_prior_rows: float = 2.0


settings = TableSettings()
