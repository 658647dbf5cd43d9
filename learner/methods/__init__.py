"""How a model is found: the race, the methods as lists of starts and moves, and the finish."""
