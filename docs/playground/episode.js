// Samples episodes from a task's model. A seed fixes them, so an address can bring one back.
"use strict";

const MOST_EPISODES = 10_000;
const MOST_SEED = 999_999;

/** Seeded random numbers: a counter, scrambled by MurmurHash3's finaliser. */
class Random {
  constructor(seed) {
    this.counter = seed;
  }

  uniform() {
    let bits = (this.counter = (this.counter + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  /** One of the items, each as likely as another. */
  pick(items) {
    return items[Math.floor(this.uniform() * items.length)];
  }

  /** An index, drawn with the given probabilities. */
  sample(probabilities) {
    let left = this.uniform();
    const index = probabilities.findIndex((probability) => (left -= probability) < 0);
    return index < 0 ? probabilities.findLastIndex(Boolean) : index;
  }
}

/** An episode of the ε-greedy version of `policy`, cut after `limit` steps. */
class Episode {
  constructor(task, random, { policy, epsilon, limit }) {
    Object.assign(this, { task, random, policy, epsilon, limit, steps: [], total: 0, over: false });
    this.state = random.sample(task.start);
  }

  /** Take a step. `S`, `A`, `R` and `S2` are what a learner sees of it. */
  step() {
    const { task, random, state: from } = this;
    const S = task.seen(from);
    const A = random.sample(softChances(task, from, this.policy[S], this.epsilon));
    const [first, end] = task.span(from, A);
    const drawn = first + random.sample(task.probability.subarray(first, end));
    const { next, reward: R, ended, goal } = task.outcome(drawn);
    const cut = !ended && this.steps.length + 1 >= this.limit;
    const explored = A !== this.policy[S];
    this.steps.push({ S, A, R, S2: task.seen(next), ended, goal, cut, explored });
    Object.assign(this, { state: next, total: this.total + R, over: Boolean(ended || cut) });
  }
}

/** A step in words. */
function narrate(task, { S, A, R, S2, ended, goal, cut, explored }) {
  const choice = `It ${explored ? "explored with" : "followed its policy with"} ${task.quote(A)}`;
  let result = `${S2 === S ? "stayed at" : "moved to"} ${task.describe(S2)}`;
  if (goal) result = "reached the goal";
  else if (ended && task.isGame) result = ["lost", "drew", "won"][Math.sign(R) + 1];
  else if (ended && task.mark(S2) === "H") result = "fell into a hole";
  else if (ended) result = "the episode ended";
  const limit = cut ? " The step limit cuts the episode short." : "";
  return `${choice} and ${result}: reward ${figure(R)}.${limit}`;
}
