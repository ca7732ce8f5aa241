"""What Cozma and Harris published."""

from rlreport.analysis.exhibit import Credit

CREDIT = Credit(
    'A. Cozma and L. Harris, "Reinforcement Learning: Dynamic Programming and Monte-Carlo '
    'Methods", CS581, University of Tennessee, 2023',
    """@misc{cozma2023reinforcement,
  author = {Cozma, Andrei and Harris, Landon},
  title = {Reinforcement Learning: Dynamic Programming and {Monte-Carlo} Methods},
  howpublished = {Course project, CS581, University of Tennessee},
  year = {2023},
  url = {https://github.com/andreicozma1/CS581-Algorithms-Project}
}""",
)

DP_SAMPLES = {"cliff": 440_256, "lake": 3_328, "taxi": 3_894_000}
MC_SAMPLES = {"cliff": 120_046, "lake": 24_193, "taxi": 1_055_934}
"""Their "environment samples" for value iteration, and for MC control as a mean of ten runs."""

EPISODES = {"cliff": 2_500, "lake": 5_000, "taxi": 10_000}
FINAL_SETTING = {
    "cliff": {"gamma": 1, "epsilon": 0.4},
    "lake": {"gamma": 1, "epsilon": 0.4},
    "taxi": {"gamma": 1, "epsilon": 0.5},
}
"""The settings on their slides. They do not claim that these are the best."""

GRID = {"gamma": [0.94, 0.96, 0.98, 1.0], "epsilon": [0.1, 0.2, 0.3, 0.4, 0.5]}
RUNS_PER_CELL = 10

SUCCESS = {
    "cliff": {"gamma": [0.06, 0.16, 0.54, 0.73], "epsilon": [0.25, 0.32, 0.45, 0.45, 0.40]},
    "lake": {"gamma": [0.50, 0.68, 0.80, 0.82], "epsilon": [0.55, 0.70, 0.62, 0.87, 0.75]},
    "taxi": {"gamma": [0.64, 0.61, 0.66, 0.66], "epsilon": [0.19, 0.51, 0.72, 0.88, 0.92]},
}
"""The final greedy success at each value of `GRID`, averaged over the other axis.

These are read off the six plots in their repository.
"""

READING_ERROR = 0.01

REACHING_GAMMAS = {0.95, 0.9}
"""The only discounts at which their value iteration reached the goal of a large lake."""

SWEPT_GAMMAS = {0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.1}
