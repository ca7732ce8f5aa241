// The page on which a learner plays, as it stood at a recorded stage of its training.
"use strict";

class PlayPage extends Page {
  quick = ["speed"];

  start() {
    super.start();
    part("reset").onclick = () => this.change({ step: 0 });
    part("stage").oninput = () => {
      this.change({ trained: this.run?.steps[part("stage").value], step: 0 });
    };
  }

  kept({ learner, epsilon, episodes, speed }) {
    return { learner, epsilon, episodes, speed };
  }

  offers(task) {
    return task.hasLearners;
  }

  onControl(control) {
    const { name, value } = control;
    if (name === "speed" && this.ready) {
      this.view.speed = value; // Without a pause.
      return this.render();
    }
    if (name) this.view.step = 0; // The tally was of other settings.
    super.onControl(control);
  }

  async loadMore(task, asked) {
    const learner = task.learners.find(({ key }) => key === asked.learner) ?? task.learners[0];
    return { ...learner, ...(await load(learner.file)) };
  }

  setTask(task) {
    super.setTask(task);
    part("learner").replaceChildren(
      ...task.learners.map(({ label, key }) => new Option(label, key)),
    );
    part("limit").max = Math.max(task.maxSteps, 10_000);
    part("successes").parentElement.hidden = !task.goal;
    this.optima = new Map();
  }

  /** `trained` is a number of steps, so another learner opens at its nearest stage. */
  settle(asked, run = this.run) {
    const wanted = within(asked.trained, 0, run.steps.at(-1), Infinity);
    const distances = run.steps.map((steps) => Math.abs(Math.log((steps + 1) / (wanted + 1))));
    this.run = run;
    this.stage = distances.lastIndexOf(Math.min(...distances));
    return {
      learner: run.key,
      trained: this.stage === run.steps.length - 1 ? "last" : run.steps[this.stage],
      epsilon: within(asked.epsilon, 0, 1, 0.1),
      episodes: wholeWithin(asked.episodes, 1, MOST_EPISODES, 10),
      limit: wholeWithin(asked.limit, 1, part("limit").max, this.task.maxSteps ?? 1000),
      seed: wholeWithin(asked.seed, 0, MOST_SEED),
      speed: among(asked.speed, ["4", ...optionsOf("speed")]),
      step: wholeWithin(asked.step, 0, Infinity),
    };
  }

  *compute() {
    const { task, run, stage, view } = this;
    const { epsilon, limit, step } = view;
    // With only the final stage, the slider stays at its right-hand end.
    const last = run.steps.length - 1;
    Object.assign(part("stage"), { min: last ? 0 : -1, max: last, value: stage, disabled: !last });
    const episodes = counted(run.episodes[stage], "episode");
    caption("stage", `Trained for ${counted(run.steps[stage], "step")}, ${episodes}`);

    const policy = run.policies.subarray(stage * task.states, (stage + 1) * task.states);
    this.rules = { policy, epsilon, limit };
    if (!this.optima.has(limit)) this.optima.set(limit, yield* optimum(task, limit));
    this.exact = {
      total: yield* expectedSum(task, task.reward, this.rules),
      success: task.goal && (yield* expectedSum(task, Float64Array.from(task.goal), this.rules)),
    };

    this.random = new Random(view.seed);
    this.episode = new Episode(task, this.random, this.rules);
    this.tally = { played: 0, successes: 0, total: 0 };
    this.painted = null;
    view.step = 0;
    while (view.step < step && this.advance()) if (view.step % 1000 === 0) yield;
  }

  rate() {
    return Number(this.view.speed);
  }

  advance() {
    const { tally } = this;
    this.view.step += 1;
    if (this.episode.over) {
      this.episode = new Episode(this.task, this.random, this.rules);
      return true;
    }
    this.episode.step();
    if (this.episode.over) {
      tally.played += 1;
      tally.successes += this.episode.steps.at(-1).goal ?? 0;
      tally.total += this.episode.total;
    }
    return !this.atEnd();
  }

  atEnd() {
    return this.tally.played >= this.view.episodes;
  }

  again() {
    return { step: 0, seed: (this.view.seed + 1) % (MOST_SEED + 1) };
  }

  /** The learned Q of each action in a state. */
  learned(state) {
    const first = (this.stage * this.task.states + state) * this.task.actions.length;
    return this.run.q.subarray(first, first + this.task.actions.length);
  }

  draw() {
    const { task, tally, episode } = this;
    const last = episode.steps.at(-1);
    const from = last?.S ?? task.seen(episode.state);
    this.drawBoard(from);
    this.drawChoices(from, last?.A);
    say({
      clock: `Episode ${whole(tally.played + !episode.over)}, step ${whole(episode.steps.length)}`,
      place: capitalised(task.describe(from)),
      action: last ? task.actions[last.A] : "–",
      reward: last ? figure(last.R) : "–",
      return: figure(episode.total),
      verdict: last ? narrate(task, last) : `The episode starts at ${task.describe(from)}.`,
      played: `${whole(tally.played)} of ${whole(this.view.episodes)}`,
      successes: tally.played ? percent(tally.successes / tally.played) : "–",
      mean: tally.played ? figure(tally.total / tally.played) : "–",
      exact: this.exactly(),
    });
  }

  exactly() {
    const { epsilon, limit } = this.view;
    const { total, success } = this.exact;
    const goal = this.task.goal ? `reaches the goal ${percent(success)} of the time and ` : "";
    return (
      `Exactly, with ε = ${epsilon} and a limit of ${counted(limit, "step")}, this policy ${goal}` +
      `has an expected return of ${figure(total)}. The best possible is ` +
      `${figure(this.optima.get(limit).total)}. It was trained with ${this.run.training}.`
    );
  }

  /** The agent stands where the step led, and the cell where it chose is outlined. */
  drawBoard(from) {
    const { task, board, episode } = this;
    const here = task.place(episode.state) ? episode.state : from;
    board.open(here);
    if (this.painted !== board.panel) {
      const value = (state) => Math.max(...this.learned(state));
      // A few rarely visited cells would otherwise take up the whole colour scale.
      const sorted = Float64Array.from(task.live, value).sort();
      const range = [sorted[Math.floor(sorted.length / 10)], sorted.at(-1)];
      board.paint({ meaning: "Largest Q", value, actions: (s) => [episode.policy[s]], range });
      this.painted = board.panel;
    }
    board.point({ picked: from, agent: here });
  }

  drawChoices(state, taken) {
    const { task, view } = this;
    const q = this.learned(state);
    const chances = softChances(task, state, this.rules.policy[state], view.epsilon);
    const optimal = this.optima.get(view.limit).actions(state);
    const { listed, note } = task.shortlist(state, q, taken);
    const row = (action) => {
      const bar = html("span", "pg-bar");
      bar.style.setProperty("--share", percent(chances[action]));
      return tableRow(
        action === taken ? "pg-marked" : "",
        task.label(action),
        figure(q[action]),
        html("div", "", bar, percent(chances[action])),
        optimal.includes(action) ? "✓" : "",
      );
    };
    part("choices").replaceChildren(...listed.map(row));
    say({ unlisted: note });
  }
}

const page = new PlayPage();
page.start();
