"""Every number of the default method that was chosen by measurement, with its reason.

One set serves all tables. The code reads `settings` when it runs, so a benchmark can assign to a
field. Limits on memory and the cost of a step in work stand by their code.
"""

from dataclasses import dataclass


@dataclass(slots=True)
class Settings:
    # Tables: evidence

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

    # Tables: targets

    # So few whole numbers are classes, unless most rows have their own.
    few_values: int = 10
    # More are an amount if their order is this many times as predictable as a random order.
    order_gain: float = 2.5
    # The bands into which an amount is cut for the search of graphs.
    amount_bands: int = 5
    # More classes than this need two rows each, unless the task is declared.
    any_classes: int = 50
    # Numbers with a fraction can be classes only with so many rows to each.
    fraction_class_rows: int = 3
    # The random orders of whole numbers with which their own order is compared.
    renumberings: int = 16
    # So few rows are no evidence of a pattern, however large their amounts.
    outlying_rows: int = 4

    # Tables: identifiers

    # Text names the rows if it has this many values, and this many for each row.
    least_names: int = 10
    names_per_row: float = 0.9
    # Whole numbers count the rows if they avoid this many repeats that chance would give.
    least_clashes: int = 7

    # Tables: the rows that the search sees

    search_rows: int = 1 << 16
    # Of those, the classes keep at least equal parts of this share.
    rare_share: float = 0.25

    # Tables: thresholds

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
    # A cut moves up to so few distinct values beyond a huge gap. More are a cluster.
    gap_outliers: int = 5

    # Tables: sets of categories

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
    # Charged for each node of a graph that spells out a tally, beside the tally's own length.
    unrolled_node_bits: float = 1.0
    # What some model must save, at a weight of 1, for the labels to be told from chance.
    evidence_bits: float = 3.0
    # Fewer rows than this seldom prove anything, so their model is kept and marked as doubtful.
    evidence_rows: int = 30
    # Rows of unknown class for each bit of model: training counts flatter what was chosen on them.
    doubt_rows: float = 0.15
    # The default of `min_rows`, and the largest share of a small table that it may come to.
    min_rows: int = 5
    min_rows_share: float = 0.05

    # Graphs: the work

    # The starts see this many words of 64 rows, on columns with many tests and on yes/no columns.
    race_words: int = 80
    binary_race_words: int = 256
    # Work for each row, for one start and again for its search. Even yes/no columns get more,
    # since there an exact formula may be waiting to be found.
    row_work: float = 4e3
    binary_row_work: float = 1.5e4
    # A smaller table gets the work of this many rows, since the cost of each step is then fixed.
    least_rows: int = 3000
    binary_least_rows: int = 4000
    # The winner is searched again on this many words.
    final_words: int = 1024
    # What scores within this multiple of the incumbent is worth more work.
    margin: float = 1.15
    # A model of up to this many nodes may have a shorter formula.
    formula_nodes: int = 100
    # The winner gets another round of search while the last took this share off its score.
    still_gaining: float = 0.02
    # A first draft is worked on if it is behind by this share of the bound or of its saving.
    hope_share: float = 0.3
    # A model with more than this share of the rows wrong is far from an exact formula.
    noisy_share: float = 0.05
    # The race ends at a model with this share of a constant's errors, and so many bits a row.
    solved_error_share: float = 0.0008
    solved_row_bits: float = 0.03

    # Graphs: whether to race against a card

    # Always race if the card's length is above the first share of a constant's, since a parity may
    # be hidden, or for two classes below the second, since an exact formula may be near.
    blind_card_share: float = 0.97
    sharp_card_share: float = 0.3
    # Always race if half of the card's lines are nested, and at least this many.
    nested_lines: int = 4
    # Always race if the card has this many lines on one column.
    crowded_lines: int = 10
    # On yes/no columns, always race if the card is below this share, or if most columns are even.
    weak_card_share: float = 0.6
    # The words on which first drafts are made.
    draft_words: int = 32
    # Otherwise a first draft must be within this multiple of the card's length, with its own bits
    # at the weight that pruning usually leaves of them.
    draft_slack: float = 1.05
    draft_weight: float = 0.6
    # The race drops what is behind a plain card by this share of its length or of its saving.
    ceiling_slack: float = 0.1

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
    # The most work for a first draft of rules.
    rule_draft_work: float = 1e8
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

    # Graphs: parts

    # A part is learned on this many words, with this much work for each start.
    part_words: int = 64
    part_work: float = 3e7
    # The most times that one of two parts is learned given the other.
    part_turns: int = 5
    # The share of its interactions, or of its errors, by which the incumbent may miss being a join.
    part_leak: float = 0.2
    # Only if the rarer class has this share of the rows is an exclusive-or guessed at.
    xor_class_share: float = 0.3

    # Graphs: imitating a card

    # After a race, the graph imitates the card if its own length is this multiple of the card's,
    # and so many bits more.
    imitation_lead: float = 1.25
    imitation_lead_bits: float = 8
    # The rows that are made up, and the share of their values that come from a second row.
    imitated_rows: int = 4096
    mixing_share: float = 0.25
    # The weight of a graph's bits against a card's labels, and against its risks. Each is
    # multiplied by the root of the bits that the card saves, so that graphs grow slowly.
    imitation_label_weight: float = 0.08
    imitation_risk_weight: float = 0.016

    # Graphs: the moves

    # The targets tried as children of a new node, besides the site's own and its children.
    shortlist: int = 6
    # An edit is checked if it is expected to lose fewer bits than this, since prices are estimates.
    edit_slack_bits: float = 2.0
    # A column on which a model has this many tests is read again from the raw rows.
    lookup_tests: int = 5

    # Cards: the features

    # Ramps start and end at these quantiles of a column, or at its least or greatest value.
    knot_quantiles: tuple[float, ...] = (0.1, 0.25, 0.5, 0.75, 0.9)
    # The most cuts at which a column is offered a step, before the best of them are moved.
    step_count: int = 15
    # A column takes the log scale if that leaves less than this share of its skew.
    log_skew_share: float = 0.7

    # Cards: the teacher

    # The most inputs, and the most levels of categories among them. More classes get fewer.
    teacher_size: int = 320
    teacher_levels: int = 250
    # The rounds of fitting and of estimating variances. More follow the noise of small tables.
    teacher_rounds: int = 3
    # The first guess at the variance of each kind of effect, in log-odds or standard deviations.
    slope_variance: float = 0.15
    bend_variance: float = 0.2
    level_variance: float = 0.15
    term_variance: float = 0.3
    # How many effects the variance of a kind is worth to a group, and the table's to a kind.
    group_prior_effects: float = 3.0
    kind_prior_effects: float = 2.0
    # What the teacher must save for there to be a card, and for the card not to be doubtful.
    card_evidence_bits: float = 2.0
    doubtful_bits: float = 5.0
    # A fit stops after this many steps, or at a step that would save fewer nats than this.
    fit_steps: int = 8
    fit_tolerance: float = 0.02

    # Cards: the search for terms

    # The most tests, unless the caller sets `max_nodes`: one page.
    card_size: int = 40
    # The most rows that it sees, and the most rounds.
    search_term_rows: int = 12_000
    search_rounds: int = 8
    # The most tests after the first round, and the factor by which each round may add to them.
    first_round_size: int = 8
    round_growth: float = 1.7
    # A round chooses among so many new plain terms, so many of one family, and so many nested.
    pool_size: int = 32
    pool_family: int = 4
    nested_pool_size: int = 14
    # A round scans contexts for this many sums over the rows, and at least so many contexts.
    context_work: int = 48
    least_contexts: int = 6
    # The most tests in a context, and where among its cuts a ramp offers one.
    context_depth: int = 2
    context_quantiles: tuple[float, ...] = (0.5, 0.2, 0.8)
    # What it takes to say which context a term is in.
    nested_name_nats: float = 2.5
    # The share of its name that a term must save to be found. The teacher then pays all of it.
    name_share: float = 0.7
    # A term enters a round's choice if it alone would save this share of its price.
    pool_share: float = 0.3
    # The Bayes factor against a column raises its price to this power, as noise also does harm.
    column_doubt_power: float = 2.0
    # The most that the evidence against a column can raise its price, as a logarithm.
    most_doubt_nats: float = 4.0
    # The log-odds, before any row is seen, against a few terms explaining everything.
    sparse_prior_nats: float = 6.0
    # The prior variance of a term's effect on the real targets, and on a teacher's.
    search_variance: float = 0.9
    imitation_variance: float = 50.0
    # Floors in the estimate of a term's gain: on its unexplained variance, and on shares of rows.
    collinear_share: float = 1e-3
    least_share: float = 0.2
    # A line must save this multiple of all that the teacher saves, in nats, to this power.
    line_price: float = 0.015
    line_price_power: float = 0.56
    # Shares of that price: for a nested line, for each further level that a line lists, for a
    # line whose tests are on the card already, and by which a swap must gain.
    nested_price_share: float = 0.3
    level_price_share: float = 0.05
    line_price_share: float = 0.25
    swap_margin_share: float = 0.02

    # Cards: rounding

    # Whole points may cost a line's price, or this share of what the card saves if that is more.
    rounding_saved_share: float = 0.001
    # The share of that cost which each round cut or ladder may have.
    rounding_share: float = 0.15
    # The least points that a rung of a usual slope should get.
    rung_points: float = 2.5
    # The range of a ladder's rungs.
    least_rungs: int = 12
    most_rungs: int = 50
    # The most that a point is worth, in log-odds or as a share of an amount.
    coarsest_step: float = 0.1
    # Among many classes, a smaller effect than this may be left blank.
    blank_effect: float = 0.7
    # The share by which a short base may move the total of the predicted amounts.
    total_slack: float = 0.002

    # Cards: refitting and standard errors

    # The prior variance of a small effect of a whole line, in log-odds or standard deviations.
    refit_variance: float = 6.25
    # A card keeps its step if rounding loses under this share of what it saves, or so many nats.
    refit_rounding_share: float = 0.01
    refit_rounding_nats: float = 1.0
    # An amount's pooled variance counts as so many rows beside those that decide a line's own.
    pooled_variance_rows: float = 4.0

    # Notes

    # A step that `monotone` forbids gets a note if it is so many standard errors from 0, and would
    # add this share to the variance that the model explains.
    monotone_z: float = 4.5
    monotone_share: float = 0.05
    # With fewer rows for each value, an amount needs no note that it was assumed.
    noted_class_rows: int = 5
    # A note names an amount only if it is this multiple of the mean.
    huge_multiple: float = 20
    # The named amounts must together hold this share of the total.
    huge_share: float = 0.2
    # A note says so if the evidence is less than this share of the rows.
    noted_evidence_share: float = 0.55

    # Intervals

    # The most bands of predictions, each with errors of its own, and the least rows of one.
    interval_bands: int = 5
    interval_band_rows: int = 200
    # A test of a card or of a graph flatters the training errors as so many free parameters would.
    card_test_freedom: float = 2.0
    graph_test_freedom: float = 5.0
    # The powers of the prediction with which the errors may grow.
    error_powers: tuple[float, ...] = (0.25, 0.5, 0.75, 1.0)
    # What may be added to the size of a prediction first, as shares of the mean size.
    error_floors: tuple[float, ...] = (0.02, 0.3, 1.0)
    # The factor by which the scale of the errors grows from one band to the next.
    error_band_growth: float = 1.25
    # The bands beyond the largest training prediction.
    extra_error_bands: int = 6

    # Logic: exact fits and many outputs

    # Work for BDD minimisation where the rows or cubes are the whole function, and on a sample.
    complete_work: float = 8e9
    sample_work: float = 4e8
    # The share of that work which shows whether filling a PLA's don't-cares lengthens its cover.
    draft_share: float = 0.01
    # New orders without a gain, for each test, after which the minimisation ends. Don't-cares get
    # more, since each order lets them be filled in many ways.
    order_patience: int = 3
    dont_care_patience: int = 20
    # The search moves on to an order whose diagram is within this multiple of the smallest.
    order_drift: float = 1.03
    # The search seldom takes off more than this factor, so a larger diagram is not searched.
    order_hope: float = 1.3
    # An output of a classifier chain may ask this many others. A limit keeps the time linear.
    chain_width: int = 16
    # A new order is dropped if the diagram grows by more than this factor.
    kick_growth: int = 8
    # The most nodes in the diagram of a sample's rows. A larger one minimises badly.
    sample_nodes: int = 5000

    # Logic: resubstitution in exported circuits

    # The most work, in visits to a gate, and the work for each pair of gates in a small circuit.
    annealing_work: float = 3e6
    annealing_pair_work: float = 1000
    # The mean number of gates that a move may add at the start. It falls evenly to 0.
    annealing_temperature: float = 1.0
    # The share of moves that write a gate as an OR.
    annealing_or_share: float = 0.3
    # The random sets of operands that a move chooses from.
    annealing_trials: int = 3
    # A move may use this many new gates. Their operands come from so many signals under its gate,
    # and so many from anywhere.
    annealing_pairs: int = 4
    annealing_near: int = 10
    annealing_far: int = 3

    # CITRE

    # The share of its name's bits that a test must gain in a pruned tree.
    citre_pruning_price: float = 0.5
    # The caller asked for this start, so it gets more work than the routine ones.
    citre_work: float = 2e9
    # The most nodes of a tree in that start. A larger formula would not pay for itself.
    citre_nodes: int = 64
    # The branches of a class in a round, shortest first. A large tree's deep ones are noise.
    citre_branches: int = 128
    # The most candidate features of a class in a round.
    citre_candidates: int = 2000
    # The most conditions in a formula.
    citre_conditions: int = 16
    # A column with more values splits two ways, since a branch for each would scatter the rows.
    citre_values: int = 4


settings = Settings()
