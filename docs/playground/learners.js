// MC control and Q-learning, as in rlreport.montecarlo and rlreport.td. Each learns from the steps
// of an episode, and lists what it did at each of them.
"use strict";

/** Q[state][action]: 0, or −∞ for an action that is not available. */
function firstQ(task) {
  return task.choices.map((choices) =>
    task.actions.map((_, action) => (choices.includes(action) ? 0 : -Infinity)),
  );
}

class MonteCarlo {
  /** With no `alpha`, Q is the mean of the returns. */
  constructor(task, random, { gamma, visits, alpha }) {
    Object.assign(this, { random, gamma, visits, alpha, Q: firstQ(task) });
    this.N = this.Q.map((row) => row.map(() => 0));
    this.policy = task.choices.map((choices) => random.pick(choices));
  }

  learn(steps) {
    const { Q, N, policy } = this;
    const firstVisits = new Map();
    const pair = ({ S, A }) => S * Q[S].length + A;
    for (let t = steps.length - 1; t >= 0; t--) firstVisits.set(pair(steps[t]), t);

    const updates = [];
    let G = 0;
    for (let t = steps.length - 1; t >= 0; t--) {
      const { S, A, R } = steps[t];
      const before = { later: G, old: Q[S][A], oldArrows: [policy[S]] };
      G = this.gamma * G + R;
      const first = firstVisits.get(pair(steps[t]));
      const counts = this.visits === "every" || first === t;
      if (counts) {
        N[S][A] += 1;
        Q[S][A] += (this.alpha ?? 1 / N[S][A]) * (G - Q[S][A]);
        policy[S] = this.random.pick(bestActions(Q[S], 0));
      }
      const arrows = [policy[S]];
      updates.push({ t, S, A, before, G, first, counts, n: N[S][A], value: Q[S][A], arrows });
    }
    return updates;
  }
}

class QLearning {
  constructor(task, { gamma, alpha }) {
    Object.assign(this, { gamma, alpha, Q: firstQ(task) });
  }

  learn(steps) {
    const { Q } = this;
    return steps.map(({ S, A, R, S2, ended }, t) => {
      const before = { later: Math.max(...Q[S2]), old: Q[S][A], oldArrows: bestActions(Q[S], 0) };
      const target = ended ? R : R + this.gamma * before.later;
      Q[S][A] += this.alpha * (target - Q[S][A]);
      return { t, S, A, before, target, value: Q[S][A], arrows: bestActions(Q[S], 0) };
    });
  }
}
