from .classifier import MODELS as MODELS
from .classifier import PAPER_MODELS as PAPER_MODELS
from .classifier import Classifier as Classifier
from .evaluation import evaluate as evaluate
from .inputs import as_windows as as_windows
from .inputs import split as split
from .result import Evaluation as Evaluation
from .windows import Windows as Windows
