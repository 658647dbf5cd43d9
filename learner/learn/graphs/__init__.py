"""The learner of graphs, rules and tallies. `auto.py` has its summary."""
