"""How close the classifiers come to the logistic baseline and to the ceiling, on 10,000 fresh runs at w = 0.1.

python benchmarks/classifiers_accuracy.py  # about 8 CPU minutes
"""

from timing import print_table

from tipwatch import abm, ml

NETWORKS = {"random": abm.RandomNetwork(), "small world": abm.SmallWorld(), "scale-free": abm.BarabasiAlbert()}
WINDOWS, PAPER_WINDOWS = (30, 50, 100, 500, 1000), (100, 500)
RUNS, CONTINUATIONS = 10_000, 48


def interval(evaluation: ml.classify.Evaluation, predictor: str, metric: str, digits: int = 3) -> str:
    value, low, high = evaluation.scores.loc["all", predictor, metric]
    return f"{value:.{digits}f} ± {(high - low) / 2:.{digits}f}"


def main() -> None:
    defaults, papers = [], []
    for number, (name, network) in enumerate(NETWORKS.items()):
        training, test = (
            abm.simulate_invasions(network, selection=0.1, runs=RUNS, window=max(WINDOWS), rng=2 * number + part)
            for part in (1, 2)
        )
        for window in WINDOWS:
            models = ml.classify.MODELS if window in PAPER_WINDOWS else ["markov"]
            classifiers = [ml.Classifier(model, rng=1).fit(training, window=window) for model in models]
            evaluation = ml.evaluate(classifiers, test.isel(step=slice(window)), continuations=CONTINUATIONS)
            table, cell = evaluation.table(), {"network": name, "window": window}
            accuracy = table["accuracy"]
            defaults.append(
                cell
                | {predictor: f"{accuracy[predictor]:.3f}" for predictor in ("majority", "logistic", "markov")}
                | {
                    "ceiling (split, plug-in)": "{:.3f} ({:.3f}, {:.3f})".format(
                        *table.loc["ceiling", ["accuracy", "accuracy_split", "accuracy_plug_in"]]
                    ),
                    "accuracy gap": interval(evaluation, "markov", "accuracy_gap", 4),
                    "Brier, markov / ceiling": "{:.4f} / {:.4f}".format(*table.loc[["markov", "ceiling"], "brier"]),
                    "Brier gap": interval(evaluation, "markov", "brier_gap", 4),
                }
            )
            if window in PAPER_WINDOWS:
                leads = {model: interval(evaluation, model, "accuracy_over_logistic") for model in models[1:]}
                papers.append(cell | leads)
    print_table("The default predictor's accuracy, and its gaps to the ceiling", defaults)
    print_table("The paper's networks: accuracy minus the logistic baseline's", papers)


if __name__ == "__main__":
    main()
