"""The learner of graphs, rules and tallies. `auto.py` is the place to begin reading.

The starts (`starts/`, `tree.py`) propose classifiers over a packed sample, a local search improves
them (`search.py`, `moves.py`), and `race.py` runs both. `refinement.py` then gives the best of them
leaves that fit the raw rows.
"""
