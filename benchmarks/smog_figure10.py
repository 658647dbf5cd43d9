"""Figure 10 of Oliveira and Sangiovanni-Vincentelli (1996): mux11 from a tree to its minimum.

    python benchmarks/smog_figure10.py

Ten samples of 900 rows, with the 11 inputs hidden among 32 shuffled columns. The output is a
Markdown table of node counts, and the last graph.
"""

import concepts
import pandas as pd
from report import print_table

import learner
from learner.budget import Budget
from learner.learn.graphs.tree import Entropy, grow
from learner.ordering import ordered
from learner.table import encode, read_training

NAMES = [f"{kind}{k}" for kind, n in [("address", 3), ("data", 8), ("idle", 21)] for k in range(n)]
TREE_START = learner.Smog(entropy_threshold=1e-9)  # the fast mode, with the tree left whole


def main():
    sizes = {}
    for run in range(1, 11):
        rng = concepts.seeded("figure 10", run)
        points = concepts.random_points(rng, 900, len(NAMES))
        X = pd.DataFrame(points, columns=NAMES)[rng.permutation(NAMES)]
        y = concepts.multiplexer(3)(points)
        tree = grow(Entropy(encode(read_training(X, y), "smog")[1]), Budget())
        graph = ordered(tree, Budget())
        model = learner.fit(X, y, method="smog")
        sizes[run] = {
            "ID3 tree": len(tree.nodes),
            "Its ordered graph": len(graph.nodes) if graph else "over the limit",
            "Reduced and sifted": learner.fit(X, y, method=TREE_START).n_nodes,
            "smog, with all three starts": model.n_nodes,
        }
    print_table(["Sample", *sizes], *pd.DataFrame(sizes).itertuples())
    print(f"\n{model}")


if __name__ == "__main__":
    main()
