// A task's model, where its states sit on the board, and what to call its states and actions.
"use strict";

const ARROWS = new Map(
  Object.entries({
    right: "→",
    down: "↓",
    left: "←",
    up: "↑",
    "up-left": "↖",
    "up-right": "↗",
    "down-left": "↙",
    "down-right": "↘",
  }),
);
const MOST_LISTED_ACTIONS = 9;

class Task {
  constructor(data) {
    Object.assign(this, data, { data });
    const { offsets, probability, successor, reward, ended, layout } = data;
    this.states = this.start.length;
    this.actions = layout.actions;
    /** What a backup reads. */
    this.model = { actions: this.actions.length, offsets, probability, successor, reward, ended };
    /** The actions that are available in each state. */
    this.choices = Array.from(this.start, (_, state) =>
      [...this.actions.keys()].filter((action) => {
        const [first, end] = this.span(state, action);
        return first < end;
      }),
    );
    this.panels = layout.panels.map((title) =>
      layout.kind === "taxi" ? `Passenger ${title.toLowerCase()}` : title,
    );
    this.places = new Map();
    layout.cells.forEach((rows, panel) =>
      rows.forEach((cells, row) =>
        cells.forEach((state, column) => this.places.set(state, { panel, row, column })),
      ),
    );
    /** The states on the board in which the agent may have to act. */
    this.live = [...this.places.keys()].filter((state) => this.reachable[state]);
  }

  /** Where an action's outcomes begin and end in the model's arrays. */
  span(state, action) {
    const pair = state * this.actions.length + action;
    return [this.offsets[pair], this.offsets[pair + 1]];
  }

  outcome(at) {
    const [probability, next, reward] = [this.probability[at], this.successor[at], this.reward[at]];
    return { probability, next, reward, ended: this.ended[at], goal: this.goal?.[at] };
  }

  /** The outcomes of an action, with those that a backup cannot tell apart added up. */
  outcomes(state, action) {
    const merged = new Map();
    for (let [at, end] = this.span(state, action); at < end; at++) {
      const outcome = this.outcome(at);
      const key = `${outcome.ended ? "end" : outcome.next} ${outcome.reward}`;
      outcome.probability += merged.get(key)?.probability ?? 0;
      merged.set(key, outcome);
    }
    return [...merged.values()];
  }

  /** The state that stands for all those that look like this one to a learner. */
  seen(state) {
    return this.lookalike?.[state] ?? state;
  }

  /** The panel, row and column that show a state, if any do. */
  place(state) {
    return this.places.get(state) ?? this.places.get(this.seen(state));
  }

  /** The letter on a state's cell, such as "H" for a hole. */
  mark(state) {
    const { panel, row, column } = this.place(state) ?? {};
    return this.layout.marks[panel]?.[row][column];
  }

  /** A state in a few words, for a table. Its `situation` is not among them. */
  name(state) {
    const { row, column } = this.place(state) ?? {};
    if (row === undefined || this.layout.kind === "list") return this.names[state] ?? `${state}`;
    return `${this.layout.rows[row] ?? row + 1}, ${this.layout.columns[column] ?? column + 1}`;
  }

  /** The title of a state's panel, in small letters; "" on a task with one panel. */
  situation(state) {
    return this.panels[this.place(state)?.panel]?.toLowerCase() ?? "";
  }

  /** A state in words, for the middle of a sentence. */
  describe(state) {
    const { rows, columns, row_title, column_title, kind } = this.layout;
    const { row, column } = this.place(state) ?? {};
    if (row === undefined) return `state ${this.name(state)}`;
    if (kind === "list") return `${column_title.toLowerCase()} ${this.name(state)}`.trim();
    const down = `${row_title.toLowerCase() || "row"} ${rows[row] ?? row + 1}`;
    const across = `${column_title.toLowerCase() || "column"} ${columns[column] ?? column + 1}`;
    const title = this.situation(state);
    return `${down}, ${across}${title && ` (${title})`}`;
  }

  /** An action's name, after its arrow if it has one. */
  label(action) {
    return `${ARROWS.get(this.actions[action]) ?? ""} ${this.actions[action]}`.trim();
  }

  /** The names of some actions, for a sentence. */
  quote(...actions) {
    const names = actions.map((action) => `“${this.actions[action]}”`);
    if (names.length > 4) names.splice(3, Infinity, `${names.length - 3} more`);
    return new Intl.ListFormat("en-GB").format(names);
  }

  /** The actions to list on a card: all that are available, or else `chosen` and the best. */
  shortlist(state, scores, chosen) {
    const first = (a, b) => (b === chosen) - (a === chosen) || scores[b] - scores[a];
    const listed = [...this.choices[state]].sort(first).slice(0, MOST_LISTED_ACTIONS);
    const others = this.choices[state].length - listed.length;
    const note = others ? `Not listed: ${counted(others, "action")} of no higher value.` : "";
    return { listed: listed.sort((a, b) => a - b), note };
  }

  /** Where the task comes from. */
  about() {
    const endless = this.ended.includes(1)
      ? ""
      : " It is endless: no step ends an episode, so any rewards go on for ever, and only the " +
        "discount keeps their sum finite.";
    return `This task is ${this.source}.${endless}`;
  }
}
