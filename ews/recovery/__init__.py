"""The recovery rate: a state-space model of the fluctuations, and the test of whether their recovery slows."""
