"""The time that evaluation, the report and the importances take: python benchmarks/evaluating.py"""

import time
from functools import partial

import numpy as np
from sklearn import metrics

import learner
from learner.evaluation.importances import importances

FIT_ROWS = 20_000


def seconds(job):
    start = time.process_time()
    result = job()
    return time.process_time() - start, result


def with_scikit_learn(model, X, y):
    """Fewer figures than `evaluate` gives: no bands and no drift."""
    risks = model.predict_proba(X)[:, 1]
    metrics.roc_auc_score(y, risks)
    metrics.log_loss(y, risks)
    metrics.confusion_matrix(y, risks > 0.5)


def main():
    print("rows | columns | tests | fit | importances | evaluate | scikit-learn | report (seconds)")
    for rows, columns in (20_000, 5), (1_000_000, 40):
        random = np.random.default_rng(0)
        X = random.normal(size=(rows, columns))
        y = X.sum(1) / 2 + random.logistic(size=rows) > 1
        fit, model = seconds(partial(learner.fit, X[:FIT_ROWS], y[:FIT_ROWS], form="card"))
        learner.fit(X[:50], y[:50]).to_report()  # imports what the timed calls need
        jobs = (
            lambda model, X, y: importances(model, X),
            learner.Model.evaluate,
            with_scikit_learn,
            learner.Model.to_report,
        )
        times = [fit, *(seconds(partial(job, model, X, y))[0] for job in jobs)]
        print(f"{rows:,}", columns, model.n_nodes, *(f"{t:.3f}" for t in times), sep=" | ")


if __name__ == "__main__":
    main()
