"""Every constant of the default method that was chosen by measurement, with its reason.

One set serves all tables. Limits on memory and the cost of a step in work stand by their code,
since they change no model below them.
"""

# The objective

# Rows, and what a bit of model then costs against a bit of errors; in between it follows the
# logarithm of the rows. Few rows cannot pay for any model, and many can pay for accidents.
WEIGHTS = {4: 0.08, 16: 0.15, 64: 0.35, 200: 0.6, 1000: 0.6, 12000: 0.65, 32000: 1.3}
# Models are ranked at this multiple of the weight, up to 1: a low weight lets a search cross
# plateaus, but would flatter the largest model.
STRICTNESS = 1.5
# Charged for each written test in the ranking, so that of two like formulas the shorter wins.
NODE_BITS = 0.25
# What some model must save, at a weight of 1, for the labels to be told from chance.
PROOF_BITS = 3.0
# Fewer rows than this seldom prove anything, so their model is kept and marked as doubtful.
PROOF_ROWS = 50
# Rows of unknown class for each bit of model: training counts flatter what was chosen on them.
DOUBT_ROWS = 0.15

# Effort

# The race sees this many words of 64 rows: on columns with many tests, and on yes/no columns.
RACE_WORDS = 80, 256
# Work for each row, for one start and again for its search, on the same two kinds of column.
# Yes/no columns get more, since there an exact formula may be waiting to be found.
ROW_WORK = 4e3, 1.5e4
# A smaller table gets the work of this many rows, since the cost of each step is then fixed.
LEAST_ROWS = 2000, 6700
# The winner is searched again on this many words, or on this share of them if that is more.
FINISH_WORDS = 1024, 1 / 16
# What scores within this multiple of the leader is worth more work.
MARGIN = 1.15
# The winner gets another round of search while the last took this share off its score.
STILL_GAINING = 0.02
# A first draft is worked on if it is behind by this share of the leader's score or of its saving.
HOPE = 0.3
# A card explains a label model that adds less to it than this share of its own length, which is
# about what choosing the model on the same rows gains by chance.
EXPLAINED = 1 / 3
# The race ends at a model with under this share of rows wrong, and this many bits for each row.
SOLVED = 0.0004, 0.03

# Starts

# The share of the weight at which trees and layers grow: the search prunes better than it grows.
GROWTH = 0.67
# Two open nodes of a layer merge if that loses fewer bits than this; both values are tried.
MERGE_BITS = 2.0, 0.5
# The most open nodes in a layer.
LAYER_WIDTH = 48
# A wrong row weighs this much more while rules cover a class: later rules cannot take it back.
CAUTION = 3.0
# The beam of a draft of rules, and those that mend it: a narrow one does most for its work.
BEAMS = 3, 6, 24
# The least work for mending a draft of rules that is well ahead, and may become exact.
POLISH_WORK = 3e8
# Rounds of fringe features without a smaller tree: one often pays only a round or two later.
PATIENCE = 3
# The words on which exclusive-ors are scanned; what stands out is then judged on all.
SCAN_WORDS = 8
# While nothing has been found, parities get this many budgets: enough for triples of 1,000 columns.
BLIND_SHARE = 10
# The largest share of its rows that a link of a chain may get wrong. A mere vote gets more wrong.
LINK_ERRORS = 0.15
# In level merging, the agreeing rows that outweigh one that conflicts; each value is tried.
CONFLICTS = 3.0, 10.0, 1000.0
# Level merging on the leader's weightiest tests: log2 of the cells of their table over the rows.
FOCUS = -1.6, 0.4, -0.6

# The search

# The targets tried as children of a new node, besides the site's own and its children.
SHORTLIST = 6
# An edit is checked if it is expected to lose fewer bits than this, since prices are estimates.
HOPE_BITS = 2.0

# Finishing

# A column on which a model has this many tests is read again from the raw rows.
REFINED_TESTS = 5

# Cards with a formula

# The usual size of an effect, in log-odds or standard deviations of the amount.
EFFECT = 0.6
# The teacher's first guess at the variance, in squared usual effects, of a column's steps together,
# of its slope, and of a nested slot. The last is low because those were chosen on the same rows.
TEACHER_PRIOR = 0.5, 3.0, 0.15
# The final card is fitted to this share of the teacher, so that it can still see what that missed.
TEACHER_SHARE = 0.9
# What a line must save of the teacher's bits: this times the root of all that the card saves, and
# for a risk this over the rows as well, since few yes/no labels leave the teacher itself unsure.
LINE_PRICE = 0.033, 700.0
# What a rounder threshold may cost at worst. On a smooth effect it costs far less.
ROUNDING_BITS = 4.0
# The most tests, unless the caller allows more, and the deepest nesting: one page.
CARD_SIZE = 40, 3
# What a round looks at: words of 64 rows, tests, and then the best slots among those.
CARD_ROUND = 1024, 200, 64
# The fewest rows behind a line, or behind an exit of a two-class model that makes errors.
MIN_ROWS = 5
# Against a card, a label model pays these shares of its own bits or of its errors', the less: on
# noisy rows, its length flatters it more than a card's does.
FLATTERY = 0.35, 0.1
# What a card's code must beat a label model's by, as its base and variances were fitted unpaid.
UNPAID_BITS = 12.0
