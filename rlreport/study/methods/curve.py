"""What is kept of a user's learner at each checkpoint."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from rlreport.errors import InputError
from rlreport.mdp import Floats
from rlreport.study.methods.account import Account, StopLearning
from rlreport.study.methods.environments import RecordedEnv, RecordedModel
from rlreport.usercode.tables import Tables, values_of


class Curve:
    """The counts and the table of one run, noted at each checkpoint."""

    def __init__(
        self,
        env: RecordedModel | RecordedEnv,
        account: Account,
        tables: Tables,
        yields: bool,
        policy: Any,
        exact_q: Floats | None,
        history: bool,
    ) -> None:
        self.error: InputError | None = None
        self._env, self._account, self._tables, self._yields = env, account, tables, yields
        self._model = env.model if isinstance(env, RecordedModel) else None
        self._policy, self._exact_q, self._history = policy, exact_q, history
        # Ties go to the action that comes first in an order drawn for each observation.
        draws = np.random.default_rng(account.seed_for(0, 2))
        self._tie_order = draws.random(env.available().shape)
        if self._model and self._model.observation is not None:
            shape = self._model.n_observations, self._model.n_actions
            self._tie_order = draws.random(shape)[self._model.observation]
        self._counts = [(0, 0, 0.0, 0)]
        self._measures: list[tuple[float, float, float]] = []
        self._kept: dict[str, list[Any]] = {"policies": [], "values": [], "q": []}
        self._table: Floats | None = None

    def note_midway(self) -> None:
        """Note a checkpoint from inside the user's function, which is ended if its table is bad."""
        self._note_counts()
        try:
            if self._tables.count:
                self._note_table(self._tables.latest())
            elif self._yields:
                self._note_table(np.zeros_like(self._tie_order))  # It has yielded none yet.
        except InputError as error:
            self.error = error
            raise StopLearning from None

    def finish(self, n_checkpoints: int) -> SimpleNamespace:
        """The result. A function that stopped early keeps its last table at later checkpoints."""
        table = self._tables.latest()
        while len(self._counts) <= n_checkpoints:
            self._note_counts()
            if self._yields or len(self._counts) > n_checkpoints:
                self._note_table(table)
        episodes, steps, earned, lengths = np.array(self._counts).T
        finished = np.where(np.diff(episodes), np.diff(episodes), np.nan)
        q_change, mean_value, q_error = np.array(self._measures).T
        kept = {name: np.array(rows) if rows else None for name, rows in self._kept.items()}
        account = self._account
        return SimpleNamespace(
            values=values_of(table, self._policy),
            q=table if table.ndim == 2 else None,
            policy=self._kept["policies"][-1] if self._policy is None else None,
            visits=self._env.visits(),
            steps=account.steps,
            episodes=account.episodes,
            cut=account.cut / max(account.episodes, 1),
            effective_samples=None,
            checkpoints=SimpleNamespace(
                episodes=episodes[1:].astype(np.int64),
                steps=steps[1:].astype(np.int64),
                training_return=np.diff(earned) / finished,
                episode_length=np.diff(lengths) / finished,
                q_change=q_change,
                mean_value=mean_value,
                q_error=q_error,
                **kept,
            ),
        )

    def _note_counts(self) -> None:
        account = self._account
        self._counts.append((account.episodes, account.steps, account.earned, account.lengths))

    def _note_table(self, table: Floats) -> None:
        if table.ndim == 2:
            table[~self._env.available()] = -np.inf
        values = values_of(table, self._policy)
        if self._policy is None:
            best = np.where(table == values[:, None], self._tie_order, -1).argmax(axis=1)
            self._kept["policies"].append(best.astype(np.int32))
            if self._history:
                self._kept["q"].append(table)
        else:
            self._kept["values"].append(values)
        self._measures.append((self._change(table), self._mean(values), self._q_error(table)))
        self._table = table

    def _change(self, table: Floats) -> float:
        """The largest change since the checkpoint before, which at the first is not known."""
        if self._table is None or self._table.shape != table.shape:
            return np.nan
        both = np.isfinite(table) & np.isfinite(self._table)
        return float(abs(table[both] - self._table[both]).max())

    def _mean(self, values: Floats) -> float:
        return float(values[self._model.reachable].mean() if self._model else values.mean())

    def _q_error(self, table: Floats) -> float:
        if self._exact_q is None or table.ndim == 1:
            return np.nan
        both = np.isfinite(table) & np.isfinite(self._exact_q)
        return float(np.sqrt(((table[both] - self._exact_q[both]) ** 2).mean()))
