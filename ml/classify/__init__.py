"""Will this invasion end in collapse? The classifiers, and their scores beside the baselines and the ceiling."""

from tipwatch.ml.classify.classifier import MODELS, PAPER_MODELS, Classifier
from tipwatch.ml.classify.evaluation import Evaluation, evaluate

__all__ = ["MODELS", "PAPER_MODELS", "Classifier", "Evaluation", "evaluate"]
