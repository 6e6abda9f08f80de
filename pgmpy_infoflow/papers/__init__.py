"""The models and experiments of the papers that the package follows."""

from .ay_polani import (
    example_1,
    example_2,
    example_3,
    example_4,
    example_5,
    example_6,
    example_7,
    markov_chain,
    scenario,
    scenario_samples,
)
from .perception_action import perception_action_loop
from .reproduction import example_7_curves, figure_1b, figure_1c, reproduce
from .schalkwijk_kailath import (
    schalkwijk_kailath,
    schalkwijk_kailath_curves,
    simulate_schalkwijk_kailath,
)

__all__ = [
    "example_1",
    "example_2",
    "example_3",
    "example_4",
    "example_5",
    "example_6",
    "example_7",
    "example_7_curves",
    "figure_1b",
    "figure_1c",
    "markov_chain",
    "perception_action_loop",
    "reproduce",
    "scenario",
    "scenario_samples",
    "schalkwijk_kailath",
    "schalkwijk_kailath_curves",
    "simulate_schalkwijk_kailath",
]
