from .detector import rolling_transition_risk as rolling_transition_risk
from .detector import transition_kind as transition_kind
from .detector import transition_risk as transition_risk
from .network import BASE_RATE as BASE_RATE
