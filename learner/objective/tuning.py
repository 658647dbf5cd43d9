"""The tuned constants of cards."""

PROOF_BITS = 3.0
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
