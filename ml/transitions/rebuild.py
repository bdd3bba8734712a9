"""Training the detector from nothing but a seed."""

from pathlib import Path

import numpy as np

from tipwatch.core import checks, seeds
from tipwatch.ml import saving, training
from tipwatch.ml.transitions import network
from tipwatch.ml.transitions.training_set import training_set

SEED, SERIES = 1, 1_200_000
FINGERPRINTED = 500


def rebuild(
    out: str | Path,
    *,
    series: int = SERIES,
    rng: seeds.Rng = SEED,
    workers: int | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> float:
    """Generate `series` records, train the network on them and save it. Returns its loss on those held out."""
    saving.check_path(out, overwrite=overwrite)
    series, seed = checks.whole("series", series, low=100), seeds.seed_from(rng)
    checks.fits_in_memory(f"{series:,} series", 7000 * series, cure="ask for fewer")
    features, allowed = training_set(series, seed=seed, workers=workers, progress=progress)
    model, history = training.train(
        network.build,
        x=features,
        y=allowed,
        loss=network.loss,
        seed=seed,
        validation=0.03,
        scale=-1,
        epochs=18,
        batch_size=512,
        learning_rate=3e-3,
        final_rate=1e-5,
        l2=1.5e-5,
        patience=None,
        progress=progress,
    )
    fitted = {"val_loss": history["val_loss"].min(), "fingerprint": fingerprint(features)}
    saving.write(saving.Saved(model, saving.TRANSITIONS, {"series": series}, seed, fitted), out, overwrite=overwrite)
    return float(history["val_loss"].min())


def fingerprint(features: np.ndarray) -> np.ndarray:
    """A number for each of the first examples, by which a test tells whether the code still generates them."""
    return np.abs(features[:FINGERPRINTED]).sum(axis=(1, 2))
