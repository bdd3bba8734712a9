"""Will this invasion end in collapse? The classifiers, and their scores beside the baselines and the ceiling."""

from tipwatch.ml.classify.classifier import MODELS, PAPER_MODELS, Classifier
from tipwatch.ml.classify.evaluation import Evaluation, evaluate
from tipwatch.ml.classify.windows import Windows, as_windows

__all__ = ["MODELS", "PAPER_MODELS", "Classifier", "Evaluation", "Windows", "as_windows", "evaluate"]
