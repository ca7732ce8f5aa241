// The planners. Each yields after every sweep, and returns its frames and whether they settled.
"use strict";

const MOST_FRAMES = 20_000;
const MOST_KEPT_VALUES = 12_000_000;
const MOST_SWEEPS_OF_A_ROUND = 50_000;

// A policy is evaluated until no value changes by PRECISION, as a share of the largest value or
// reward. The error that is left grows with the horizon, 1 / (1 − γ). Actions tie if they differ
// by less than ten times that error.
const PRECISION = 1e-14;
const LONGEST_HORIZON = 10_000;

const mostFrames = (task) => Math.min(MOST_FRAMES, MOST_KEPT_VALUES / task.states);

/** From values of 0, sweep until no value changes by θ. A frame is a sweep. */
function* sweepUntilSettled(task, update, { theta, inPlace }) {
  const V = new Float64Array(task.states);
  const frames = [{ V: V.slice() }];
  let settled = false;
  while (!settled && frames.length <= mostFrames(task)) {
    settled = sweep(V, update, inPlace) < theta;
    frames.push({ V: V.slice() });
    yield;
  }
  return { frames, settled };
}

function valueIteration(task, settings) {
  const update = (state, V) => bestBackup(task.model, state, V, settings.gamma);
  return sweepUntilSettled(task, update, settings);
}

/** Iterative evaluation of the random policy. */
function policyEvaluation(task, settings) {
  const chances = task.choices.map((_, state) => softChances(task, state, null, 1));
  const update = (state, V) => meanBackup(task.model, state, chances[state], V, settings.gamma);
  return sweepUntilSettled(task, update, settings);
}

/** A frame is a round: a policy, its values, and the `slack` within which actions tie. */
function* policyIteration(task, { gamma }) {
  const V = new Float64Array(task.states);
  const largestReward = largestSize(task.reward);
  const scale = () => Math.max(largestSize(V), largestReward);
  const frames = [];
  const tie = 10 * PRECISION * Math.min(1 / (1 - gamma), LONGEST_HORIZON);
  let policy = greedyOnRewards(task);
  // At γ = 1, a policy that loops may have no values.
  if (gamma === 1) policy = waysOut(task, task.choices).map((action, s) => action ?? policy[s]);
  const update = (state) => backup(task.model, state, policy[state], V, gamma);
  while (true) {
    let evaluated = false;
    for (let sweeps = 0; !evaluated && sweeps < MOST_SWEEPS_OF_A_ROUND; sweeps++) {
      evaluated = sweep(V, update, true) <= PRECISION * scale();
      yield;
    }
    const slack = tie * scale();
    frames.push({ V: V.slice(), policy, slack });
    if (!evaluated || frames.length > mostFrames(task)) return { frames, settled: false };

    const improved = policy.map((action, state) => {
      const best = bestActions(actionValues(task.model, state, V, gamma), slack);
      return best.includes(action) ? action : best[0];
    });
    if (improved.every((action, state) => action === policy[state])) {
      return { frames, settled: true };
    }
    policy = improved;
  }
}

function greedyOnRewards(task) {
  const V = new Float64Array(task.states);
  return task.choices.map((_, state) => bestActions(actionValues(task.model, state, V, 0))[0]);
}

/** For each state, one of its `allowed` actions that heads for the episode's end, or else null. */
function waysOut(task, allowed) {
  const ways = allowed.map(() => null);
  // An end pays 1 and a state with a way out is worth 1, so a backup is the chance of either.
  const escapes = { ...task.model, reward: Float64Array.from(task.ended) };
  let found;
  do {
    const hasWayOut = Float64Array.from(ways, (action) => action !== null);
    found = false;
    for (const [state, actions] of allowed.entries()) {
      if (hasWayOut[state]) continue;
      const chances = actions.map((action) => backup(escapes, state, action, hasWayOut, 1));
      if (!chances.some((chance) => chance > 0)) continue;
      ways[state] = actions[bestActions(chances)[0]];
      found = true;
    }
  } while (found);
  return ways;
}

/** Whether the last policy never ends the episode from some state, though tied actions would. */
function tiesHideTheEnd(task, frames, gamma) {
  const { V, policy, slack } = frames.at(-1);
  const taken = policy.map((action) => [action]);
  const tied = policy.map((_, s) => bestActions(actionValues(task.model, s, V, gamma), slack));
  const [byPolicy, byTies] = [taken, tied].map((allowed) => waysOut(task, allowed));
  return task.live.some((state) => byPolicy[state] === null && byTies[state] !== null);
}
