// The page of planners: their sweeps or rounds on the board, and one state's backup on a card.
"use strict";

const PLANNERS = {
  value_iteration: valueIteration,
  policy_iteration: policyIteration,
  policy_evaluation: policyEvaluation,
};
const MOST_TERMS = 12;

/** By how much the best actions lead, if the digits that are shown do not tell. */
function lead(q, best) {
  const second = Math.max(...q.filter((_, action) => !best.includes(action)));
  return figure(second) === figure(q[best[0]]) ? ` (ahead by ${figure(q[best[0]] - second)})` : "";
}

class PlannerPage extends PageWithLake {
  quick = ["step", "state"];

  start() {
    super.start({ ...BRUSHES, "": "Pick" });
    part("back").onclick = () => this.ready && this.change({ step: this.step - 1 });
    part("panel").onchange = () => this.ready && this.pickPanel(part("panel").selectedIndex);
    part("board").onkeydown = (event) => this.onKey(event);
  }

  kept({ method, step }) {
    return step === "last" ? { method, step } : { method };
  }

  onControl(control) {
    if (control.name === "method") this.view.step = 0;
    super.onControl(control);
  }

  setTask(task) {
    super.setTask(task);
    part("panel").replaceChildren(...task.panels.map((title) => new Option(title)));
    part("panel").parentElement.hidden = task.panels.length === 1;
  }

  settle(asked) {
    const { live, start, defaults } = this.task;
    const starts = live.filter((state) => start[state]);
    const state = parseInt(asked.state);
    return {
      method: among(asked.method, Object.keys(PLANNERS)),
      gamma: within(asked.gamma, 0, 1, defaults.gamma),
      order: among(asked.order, [
        defaults.inPlace ? "in-place" : "together",
        ...optionsOf("order"),
      ]),
      // What a reader paints shows in the final values, and not in the zeros before any sweep.
      step: asked.step ?? (this.task.lake ? "last" : 0),
      state: live.includes(state) ? state : (starts[Math.floor(starts.length / 4)] ?? live[0]),
    };
  }

  *compute() {
    const { method, gamma, order } = this.view;
    const { theta, tol } = this.task.defaults;
    const factor = gamma > 0 && gamma < 1 ? (1 - gamma) / (2 * gamma) : 1;
    this.theta = theta ?? tol * factor;
    const settings = { gamma, theta: this.theta, inPlace: order === "in-place" };
    Object.assign(this, yield* PLANNERS[method](this.task, settings));
    const final = this.task.live.map((state) => this.frames.at(-1).V[state]);
    this.range = [Math.min(...final, 0), Math.max(...final, 0)];
    this.isLost = this.settled && this.byRounds && tiesHideTheEnd(this.task, this.frames, gamma);
  }

  get byRounds() {
    return this.view.method === "policy_iteration";
  }

  /** Rounds count from 1, and sweeps from the values before the first. */
  get first() {
    return this.byRounds ? 1 : 0;
  }

  get last() {
    return this.first + this.frames.length - 1;
  }

  get step() {
    return wholeWithin(this.view.step, this.first, this.last);
  }

  frame(step) {
    return this.frames[step - this.first];
  }

  rate() {
    return Math.max(this.byRounds ? 1 : 2, this.step / 5); // Late sweeps change little.
  }

  advance() {
    this.view.step = this.step + 1;
    return !this.atEnd();
  }

  atEnd() {
    return this.step === this.last;
  }

  again() {
    return { step: this.first };
  }

  pick(state) {
    if (this.ready && this.task.reachable[state]) this.change({ state });
  }

  pickPanel(panel) {
    const { row, column } = this.task.place(this.view.state);
    const cells = this.task.layout.cells[panel];
    this.pick([cells[row][column], ...cells.flat()].find((state) => this.task.reachable[state]));
    part("panel").selectedIndex = this.board.panel;
  }

  /** Move the pick to the next cell in which the agent can act. */
  onKey(event) {
    const way = WAYS.get(event.key.replace("Arrow", "").toLowerCase());
    if (!way || event.altKey || event.metaKey) return;
    event.preventDefault();
    let { panel, row, column } = this.task.place(this.view.state);
    let state;
    do {
      row += way[0];
      column += way[1];
      state = this.task.layout.cells[panel][row]?.[column];
    } while (state !== undefined && !this.task.reachable[state]);
    this.pick(state);
  }

  draw() {
    const { step, first, last, board, view } = this;
    const { V, policy } = this.frame(step);
    const distance = (other) => figure(largestSize(V.map((value, s) => value - other.V[s])));
    // The last step stays the last when γ changes.
    view.step = this.atEnd() ? "last" : step;
    Object.assign(part("step"), { min: first, max: last });
    caption("step", `${this.byRounds ? "Round" : "Sweep"} ${whole(step)} of ${whole(last)}`);
    say({
      change: step > first ? distance(this.frame(step - 1)) : "–",
      gap: this.settled ? distance(this.frame(last)) : "–",
      theta: figure(this.theta),
      warning: this.warning(),
    });
    for (const id of ["order", "theta"]) part(id).parentElement.hidden = this.byRounds;
    board.open(view.state);
    part("panel").selectedIndex = board.panel;
    const actions = policy ? (state) => [policy[state]] : this.winners();
    board.paint({ meaning: "Value", value: (state) => V[state], actions, range: this.range });
    this.explain();
  }

  warning() {
    if (this.isLost && this.atEnd()) {
      return (
        "Some arrows never lead to the end of the episode. They tie with actions that do: " +
        `their values differ by ${figure(this.frames.at(-1).slack)} at most, which may be rounding.`
      );
    }
    if (this.settled) return "";
    const cause =
      this.view.gamma === 1
        ? "With γ = 1 they may grow without bound. Try a lower γ."
        : "A lower γ settles sooner.";
    const where = `${this.byRounds ? "in round" : "after sweep"} ${whole(this.last)}`;
    return `Stopped ${where}, before the values settled. ${cause}`;
  }

  /** Whether the backup of `state` reads the value that this same sweep gave to `next`. */
  isFresh(state, next) {
    return !this.byRounds && this.view.order === "in-place" && next < state;
  }

  /** The values that a state's backup read in this sweep or round. */
  valuesRead(state) {
    const now = this.frame(this.step).V;
    if (this.byRounds) return now;
    const before = this.frame(this.step - 1).V;
    const { offsets, successor, actions } = this.task.model;
    const read = {};
    for (const next of successor.subarray(
      offsets[state * actions],
      offsets[(state + 1) * actions],
    )) {
      read[next] = (this.isFresh(state, next) ? now : before)[next];
    }
    return read;
  }

  /** A function that gives the actions that won a state's backup; none if every way tied. */
  winners() {
    if (!this.step || this.view.method === "policy_evaluation") return () => [];
    const { task, view } = this;
    return (state) => {
      const best = bestActions(actionValues(task.model, state, this.valuesRead(state), view.gamma));
      const allTie = best.length >= 4 && best.length === task.choices[state].length;
      return allTie ? [] : best;
    };
  }

  /** Write out the picked state's backup. */
  explain() {
    const { task, step } = this;
    const { state, gamma, method } = this.view;
    const { policy, slack } = this.frame(step);
    const V = step ? this.valuesRead(state) : this.frame(0).V;
    const q = actionValues(task.model, state, V, gamma);
    const best = step && method !== "policy_evaluation" ? bestActions(q, slack) : [];
    const { listed, note } = task.shortlist(state, q, policy?.[state]);
    const onward = listed.flatMap((a) => task.outcomes(state, a)).filter(({ ended }) => !ended);
    const isFresh = (next) => step > 0 && this.isFresh(state, next);

    const term = ({ probability, reward, ended, next }, index) => {
      const rest = ended
        ? ["0) ", html("small", "", "ends")]
        : [`${gamma} × `, html("span", isFresh(next) ? "pg-fresh" : "", operand(V[next])), ")"];
      const weight = `${index ? "+ " : ""}${figure(probability)}`;
      return html("div", "", `${weight} × (${figure(reward)} + `, ...rest);
    };
    const row = (action) => {
      const outcomes = task.outcomes(state, action);
      const terms = outcomes.slice(0, MOST_TERMS).map(term);
      if (outcomes.length > MOST_TERMS) terms.push(`+ ${outcomes.length - MOST_TERMS} more`);
      const heading = html("span", "", task.label(action));
      if (action === policy?.[state]) heading.append(html("small", "", " policy"));
      const className = best.includes(action) ? "pg-marked" : "";
      return tableRow(className, heading, terms, `= ${figure(q[action])}`);
    };
    part("sums").replaceChildren(...listed.map(row));
    part("fresh").hidden = !onward.some(({ next }) => isFresh(next));
    say({
      place: capitalised(task.describe(state)),
      unlisted: note,
      verdict: policy ? this.roundVerdict(q, best) : this.sweepVerdict(q, best),
    });
    this.board.point({ picked: state, dashed: onward.map(({ next }) => next) });
  }

  sweepVerdict(q, best) {
    const { task, step, view } = this;
    if (!step) return "Before the first sweep every value is 0. Press Step to back them up.";
    const [before, now] = [step - 1, step].map((at) => figure(this.frame(at).V[view.state]));
    const result = `${now}. Before this sweep it was ${before}.`;
    if (!best.length) {
      const actions = counted(task.choices[view.state].length, "action");
      return `The policy is random, so the value is the mean over ${actions}: ${result}`;
    }
    return `The value takes the largest, from ${task.quote(...best)}${lead(q, best)}: ${result}`;
  }

  roundVerdict(q, best) {
    const { task, step, view } = this;
    const action = this.frame(step).policy[view.state];
    const takes = `The policy takes ${task.quote(action)}, worth ${figure(q[action])}.`;
    if (this.atEnd() && !this.settled) return `${takes} That value has not settled.`;
    if (!best.includes(action)) {
      const gain = figure(q[best[0]] - q[action]);
      return `${takes} The next round switches to ${task.quote(best[0])}, better by ${gain}.`;
    }
    const others = best.filter((other) => other !== action);
    const standing = others.length
      ? `It ties with ${task.quote(...others)}`
      : `That is the best${lead(q, best)}`;
    const ending = ` No state switches${this.isLost ? "" : ", so the policy is optimal"}.`;
    return `${takes} ${standing}, so it stays.${this.atEnd() ? ending : ""}`;
  }
}

const page = new PlannerPage();
page.start();
