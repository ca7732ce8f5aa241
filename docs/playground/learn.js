// The page on which one episode is played, and then learned from by MC and by Q-learning.
"use strict";

const PHASES = ["play", "mc", "q"];
const ROWS_OF_STEPS = 7;

class LearningPage extends PageWithLake {
  quick = ["phase", "step"];
  /** A short episode in which a visit is repeated. */
  opening = { task: "course-gridworld", seed: 20 };

  start() {
    super.start();
    part("back").onclick = () => this.ready && this.change(this.previous());
    for (const button of part("phases").children) {
      button.onclick = () => this.change({ phase: button.value, step: 0 });
    }
  }

  kept({ epsilon, visits, average, alpha }) {
    return { epsilon, visits, average, alpha };
  }

  settle(asked) {
    const { defaults, maxSteps } = this.task;
    return {
      gamma: within(asked.gamma, 0, 1, defaults.gamma),
      epsilon: within(asked.epsilon, 0, 1, 0.5),
      alpha: within(asked.alpha, 0.01, 1, 0.5),
      visits: among(asked.visits, optionsOf("visits")),
      average: among(asked.average, optionsOf("average")),
      limit: wholeWithin(asked.limit, 1, part("limit").max, Math.min(maxSteps ?? Infinity, 50)),
      seed: wholeWithin(asked.seed, 0, MOST_SEED),
      episode: wholeWithin(asked.episode, 1, MOST_EPISODES),
      phase: among(asked.phase, PHASES),
      step: asked.step,
    };
  }

  /** Learn from every episode up to the chosen one, and keep the updates of that one. */
  *compute() {
    const { task } = this;
    const { gamma, epsilon, alpha, visits, average, limit, seed } = this.view;
    const random = new Random(seed);
    const mcAlpha = average === "alpha" ? alpha : null;
    this.mc = new MonteCarlo(task, random, { gamma, visits, alpha: mcAlpha });
    this.q = new QLearning(task, { gamma, alpha });
    for (let played = 0; played < this.view.episode; played++) {
      const episode = new Episode(task, random, { policy: this.mc.policy, epsilon, limit });
      while (!episode.over) episode.step();
      this.steps = episode.steps;
      this.updates = { mc: this.mc.learn(this.steps), q: this.q.learn(this.steps) };
      yield;
    }
    say({ outcome: task.lake ? yield* this.lakeOutcome() : "" });
  }

  /** Where MC's arrows lead on a painted lake, exactly, once it has learned from the episode. */
  *lakeOutcome() {
    const { task, view } = this;
    const rules = { policy: this.mc.policy, epsilon: 0, limit: view.limit };
    const goal = percent(yield* expectedSum(task, task.goal, rules));
    const fall = percent(yield* expectedSum(task, task.fell, rules));
    const holes = task.lake.holes === "end" ? `, and a hole ${fall}` : "";
    const episodes = counted(view.episode, "episode");
    return `After ${episodes}, MC’s arrows reach the goal ${goal} of the time${holes}.`;
  }

  /** How many steps of this phase are done. */
  get step() {
    return wholeWithin(this.view.step, 0, this.steps.length);
  }

  rate() {
    return Math.max(1, Math.min(this.steps.length / 8, 20));
  }

  advance() {
    const { view, step } = this;
    if (step < this.steps.length) view.step = step + 1;
    else Object.assign(view, { phase: PHASES[PHASES.indexOf(view.phase) + 1], step: 0 });
    return !this.atEnd();
  }

  atEnd() {
    return this.view.phase === "q" && this.step === this.steps.length;
  }

  again() {
    return { episode: this.view.episode + 1, phase: "play", step: 0 };
  }

  stepForward() {
    if (this.atEnd()) this.change(this.again());
    else super.stepForward();
  }

  previous() {
    const { phase, episode } = this.view;
    if (this.step) return { step: this.step - 1 };
    if (phase !== "play") return { phase: PHASES[PHASES.indexOf(phase) - 1], step: "last" };
    return episode > 1 ? { episode: episode - 1, phase: "q", step: "last" } : {};
  }

  /** How many updates of a learner, "mc" or "q", are done. */
  done(learner) {
    const order = PHASES.indexOf(this.view.phase) - PHASES.indexOf(learner);
    if (order === 0) return this.step;
    return order > 0 ? this.steps.length : 0;
  }

  /** A learner's Q and arrows at this moment: its final ones, with the updates to come undone. */
  tables(learner) {
    const Q = this[learner].Q.map((row) => [...row]);
    const arrows = Q.map((row, s) =>
      learner === "mc" ? [this.mc.policy[s]] : bestActions(row, 0),
    );
    for (const { S, A, before } of this.updates[learner].slice(this.done(learner)).reverse()) {
      Q[S][A] = before.old;
      arrows[S] = before.oldArrows;
    }
    return { Q, arrows };
  }

  draw() {
    const { view, step, steps } = this;
    const learner = view.phase === "q" ? "q" : "mc";
    const length = steps.length;
    // The time of the step that was last played or learned from, or else of the first to come.
    const t = view.phase === "mc" ? length - Math.max(step, 1) : Math.max(step - 1, 0);
    const update = this.updates[view.phase]?.[step - 1];
    const tables = this.tables(learner);
    // The last step stays the last when a setting changes the episode.
    view.step = view.step === "last" ? "last" : step;
    part("step").max = length;
    caption("step", `Step ${whole(step)} of ${whole(length)}`);
    for (const button of part("phases").children) button.ariaPressed = button.value === view.phase;
    this.drawBoard(learner, tables, t);
    this.drawSteps(t);
    this.drawActions(tables, steps[t], update);
    part("sums").replaceChildren(...(update ? this.sums(update) : []));
    say({
      whose: learner === "mc" ? "MC’s update" : "Q-learning’s update",
      place: `Episode ${whole(view.episode)}, t = ${t} · ${capitalised(this.task.describe(steps[t].S))}`,
      verdict: this.verdict(tables, update),
    });
  }

  drawBoard(learner, { Q, arrows }, t) {
    const { task, board, step, steps } = this;
    const { S, S2, ended } = steps[t];
    const here = step && task.place(S2) ? S2 : S;
    const marks = {
      play: { agent: here, dashed: steps.slice(0, step).map((past) => past.S) },
      mc: { dashed: steps.slice(0, t).map((earlier) => earlier.S) },
      q: { dashed: step && !ended ? [S2] : [] },
    };
    // One colour scale serves for the whole episode, so that only the updated colour changes.
    const all = [
      ...task.live.flatMap((state) => this[learner].Q[state]),
      ...this.updates[learner].flatMap(({ before, value }) => [before.old, value]),
    ].filter(Number.isFinite);
    const range = [Math.min, Math.max].map((end) => all.reduce((a, b) => end(a, b), 0));
    const allTie = (s) => arrows[s].length > 1 && arrows[s].length === task.choices[s].length;
    board.open(this.view.phase === "play" ? here : S);
    board.paint({
      meaning: learner === "mc" ? "MC’s Q" : "Q-learning’s Q",
      value: (state) => Math.max(...Q[state]),
      actions: (state) => (allTie(state) ? [] : arrows[state]),
      range,
      Q,
    });
    board.point({ picked: S, ...marks[this.view.phase] });
  }

  /** The steps around time `now`, with what each learner has made of them so far. */
  drawSteps(now) {
    const { task, steps, updates } = this;
    const played = this.view.phase === "play" ? this.step : steps.length;
    const first = wholeWithin(now - 3, 0, Math.max(played - ROWS_OF_STEPS, 0));
    const row = ({ S, A, R }, index) => {
      const t = first + index;
      const back = steps.length - 1 - t;
      const mc = back < this.done("mc") && updates.mc[back];
      const mcResult = mc.counts ? figure(mc.value) : html("small", "", "skipped");
      return tableRow(
        t === now && this.step ? "pg-marked" : "",
        `${t}`,
        task.name(S),
        ARROWS.get(task.actions[A]) ?? task.actions[A],
        figure(R),
        mc ? figure(mc.G) : "",
        mc ? mcResult : "",
        t < this.done("q") ? figure(updates.q[t].value) : "",
      );
    };
    const shown = steps.slice(first, Math.min(first + ROWS_OF_STEPS, played));
    // A state is named by its place in a panel, so the panel's title heads the steps made in it.
    const titles = shown.map(({ S }) => task.situation(S));
    const heading = (title) => Object.assign(html("td", "pg-note", title), { colSpan: 7 });
    const rows = shown.flatMap((step, index) => {
      const isNew = titles[index] && titles[index] !== titles[index - 1];
      const title = isNew ? [html("tr", "pg-title", heading(capitalised(titles[index])))] : [];
      return [...title, row(step, index)];
    });
    part("steps").replaceChildren(...rows);
  }

  /** The Q of each action in the step's state. */
  drawActions({ Q, arrows }, { S, A }, update) {
    const { listed, note } = this.task.shortlist(S, Q[S], A);
    const row = (action) => {
      const isUpdated = update && action === A;
      return tableRow(
        this.step && action === A ? "pg-marked" : "",
        this.task.label(action),
        figure(isUpdated ? update.before.old : Q[S][action]),
        update ? figure(Q[S][action]) : "",
        arrows[S].includes(action) ? "✓" : "",
      );
    };
    part("choices").replaceChildren(...listed.map(row));
    say({ unlisted: note });
  }

  /** An update in numbers. */
  sums({ t, before, G, counts, n, target, value }) {
    const { gamma, alpha, average, phase } = this.view;
    const { R, ended } = this.steps[t];
    const line = (name, rule, numbers, result) => {
      const working = [html("div", "pg-note", rule), html("div", "", numbers)];
      return tableRow("", name, working, `= ${figure(result)}`);
    };
    const move = (sizeName, size, goalName, goal) => {
      const numbers = `${figure(before.old)} + ${size} × (${figure(goal)} − ${operand(before.old)})`;
      return line("New Q", `Q + ${sizeName} × (${goalName} − Q)`, numbers, value);
    };
    const ahead = `${figure(R)} + ${gamma} × ${operand(before.later)}`;
    if (phase === "q") {
      const rule = ended ? "R alone, as the episode ends" : "R + γ × largest next Q";
      const aim = line("Target", rule, ended ? figure(R) : ahead, target);
      return [aim, move("α", alpha, "target", target)];
    }
    const back = line("Return G", "R + γ × next G", ahead, G);
    if (!counts) return [back];
    return [back, average === "alpha" ? move("α", alpha, "G", G) : move("1/N", `1/${n}`, "G", G)];
  }

  verdict({ Q }, update) {
    const { task, step, steps } = this;
    if (!step) {
      return {
        play: `Episode ${whole(this.view.episode)} starts at ${task.describe(steps[0].S)}.`,
        mc: "The episode is over, so MC can learn. It works back from the end, where G is 0.",
        q: "Q-learning takes the same episode from the start. It has a table of its own.",
      }[this.view.phase];
    }
    if (!update) return narrate(task, steps[step - 1]);
    const { t, S, A, before, value, arrows } = update;
    let lead;
    if (this.view.phase === "q") {
      lead = `The target is ${figure(update.target)}.`;
    } else if (update.counts) {
      const visit = update.first === t ? "A first visit, so it counts" : "Every visit counts";
      lead = `G is ${figure(update.G)}. ${visit}.`;
    } else {
      const earlier = `${task.quote(A)} was taken here before, at t = ${update.first}`;
      return `G is ${figure(update.G)}. This visit is skipped: ${earlier}.`;
    }
    const moves = value === before.old ? "stays at" : `moves from ${figure(before.old)} to`;
    const turns = String(arrows) === String(before.oldArrows) ? "stays on" : "turns to";
    const tied = bestActions(Q[S], 0).length;
    const drawn = tied > arrows.length ? `, drawn from ${tied} that tie` : "";
    const arrow = `The greedy choice ${turns} ${task.quote(...arrows)}${drawn}.`;
    return `${lead} Q of ${task.quote(A)} ${moves} ${figure(value)}. ${arrow}`;
  }
}

const page = new LearningPage();
page.start();
