// Draws one panel of a task's layout: values, actions, landmarks and the agent.
"use strict";

/** A board with more cells than this shows colours and arrows, but no text. */
const MOST_NUMBERED_CELLS = 450;
/** Text is never smaller than this. A board that would need it to be is scrolled. */
const LEAST_TEXT_PIXELS = 11.2;
// Text sizes, in hundredths of a cell, and how many letters fit at each.
const LARGE_TEXT = { size: 28, letters: 5 };
const SMALL_TEXT = { size: 20, letters: 8 };

class Board {
  constructor(task) {
    const { kind, rows, actions } = task.layout;
    const words = actions.filter((name) => !ARROWS.has(name));
    const isShort = words.every((word) => word.length <= LARGE_TEXT.letters);
    Object.assign(this, { task, panel: null, hasNames: kind === "list", hasAxes: rows.length > 0 });
    this.wordText = isShort && !this.hasNames ? LARGE_TEXT : SMALL_TEXT;
    // A table of words is not a map, so its rows can be closer.
    this.rowHeight = this.hasAxes && words.length === actions.length ? 64 : 100;
  }

  /** Lay out the panel that holds a state, unless it is on show. */
  open(state) {
    const panel = this.task.place(state)?.panel ?? this.panel ?? 0;
    if (panel === this.panel) return;
    const { cells, marks, walls, kind } = this.task.layout;
    const height = cells[panel].findLastIndex((row) => row.some((s) => s >= 0)) + 1;
    const width = cells[panel][0].length;
    Object.assign(this, { panel, cells: new Map(), dense: width * height > MOST_NUMBERED_CELLS });
    this.overlay = svg("g", { class: "pg-overlay" });
    const carrying = !marks[panel].flat().includes("P");
    const body = kind === "taxi" ? taxi(carrying) : [tile("pg-token", this.rowHeight, 48)];
    this.agent = svg("g", { class: "pg-agent", visibility: "hidden" }, ...body);

    const margin = this.hasAxes ? 90 : 4;
    const size = [100 * width + margin + 4, this.rowHeight * height + margin + 4];
    const viewBox = [-50 - margin, -this.rowHeight / 2 - margin, ...size].join(" ");
    const least = this.dense ? 0 : (size[0] * LEAST_TEXT_PIXELS) / this.wordText.size;
    const style = `--least: ${least}px; --most: ${size[0]}px; --aspect: ${size[0] / size[1]}`;
    const picture = svg(
      "svg",
      { viewBox, style, class: this.dense ? "" : "pg-fading" },
      ...cells[panel]
        .slice(0, height)
        .flatMap((states, row) => states.map((s, column) => this.cell(s, row, column))),
      ...walls.map(([row, column]) =>
        svg("path", { class: "pg-wall", d: "M50-47v94", transform: this.at({ row, column }) }),
      ),
      ...(this.hasAxes ? this.axes(width, height) : []),
      this.overlay,
      this.agent,
    );
    // The scroller stays, so that a lake does not jump while it is painted.
    part("scroller").replaceChildren(picture);
    part("legend").replaceChildren(...this.legend());
    say({ situation: this.task.panels[panel] });
  }

  at({ row, column }) {
    return `translate(${100 * column} ${this.rowHeight * row})`;
  }

  cell(state, row, column) {
    const mark = this.task.layout.marks[this.panel][row][column];
    const group = svg("g", { transform: this.at({ row, column }), "data-state": state });
    const isFlat = this.rowHeight < 100;
    if (!this.task.reachable[state]) {
      const isOnMap = mark || this.task.layout.cells.some((panel) => panel[row][column] >= 0);
      if (isOnMap) group.append(landmark(mark, `scale(1 ${this.rowHeight / 100})`));
      return group;
    }
    const text = (className, y, { size }) =>
      svg("text", { class: className, y, "font-size": size });
    const number = text("pg-value", isFlat ? 14 : 29, LARGE_TEXT);
    const word = text("pg-word", isFlat ? -14 : -2, this.wordText);
    const lift = this.hasNames ? "scale(.7)" : "translate(0 -16)";
    const arrows = svg("path", { class: "pg-arrows", transform: this.dense ? "scale(1.7)" : lift });
    const wedges = svg("g", {});
    group.setAttribute("class", "pg-live");
    group.append(tile("pg-tile", this.rowHeight), wedges, arrows);
    // Thousands of SVG texts take a browser seconds, even when they are empty.
    if (!this.dense) group.append(number, word);
    if (this.hasNames && !this.dense) {
      group.appendChild(text("pg-name", -32, SMALL_TEXT)).append(this.cut(this.task.name(state)));
    } else if (mark && !isFlat) {
      wedges.after(landmark(mark, this.dense ? "" : "translate(-33 -33) scale(.26)"));
    }
    this.cells.set(state, { group, number, arrows, word, wedges });
    return group;
  }

  cut(word) {
    const { letters } = this.wordText;
    return word.length > letters ? `${word.slice(0, letters - 1)}…` : word;
  }

  axes(width, height) {
    const { rows, columns, row_title, column_title } = this.task.layout;
    const top = -this.rowHeight / 2;
    const text = (words, x, y, transform = "") =>
      svg("text", { class: "pg-axis", x, y, transform, "font-size": LARGE_TEXT.size }, words);
    return [
      ...rows.slice(0, height).map((label, row) => text(label, -76, this.rowHeight * row)),
      ...columns.map((label, column) => text(label, 100 * column, top - 22)),
      text(column_title, 50 * (width - 1), top - 66),
      text(row_title, top * (height - 1), -120, "rotate(-90)"),
    ];
  }

  legend() {
    const marks = this.task.layout.marks[this.panel].flat();
    const swatch = (mark) => svg("svg", { viewBox: "-50 -50 100 100" }, landmark(mark));
    const key = (mark) => html("span", "", swatch(mark), LANDMARKS[mark].meaning);
    const isDrawn = (mark) => marks.includes(mark) && !(this.hasNames && mark === "S");
    this.ends = [html("span", ""), html("span", "")];
    const scale = html("span", "", this.ends[0], html("span", "pg-ramp"), this.ends[1]);
    this.hint = html("span", "", "Scroll the board to see it all.");
    const keys = Object.keys(LANDMARKS).filter(isDrawn).map(key);
    return [scale, ...keys, this.hint];
  }

  /**
   * Show `value(state)` and `actions(state)` in each cell, coloured on a scale from `low` to `high`
   * of which the legend gives the `meaning`. With `Q`, each direction has its own colour.
   */
  paint({ meaning, value, actions, range: [low, high], Q }) {
    const all = this.task.live.map(value);
    this.ends[0].textContent = `${meaning} ${all.some((v) => v < low) ? "≤ " : ""}${figure(low, 3)}`;
    this.ends[1].textContent = (all.some((v) => v > high) ? "≥ " : "") + figure(high, 3);
    const colour = (shape, number) => {
      const share = high > low ? within((number - low) / (high - low), 0, 1) : 0;
      shape.style.setProperty("--share", percent(share));
    };
    const isWay = (action) => WAYS.has(this.task.actions[action]);
    for (const [state, { group, number, arrows, word, wedges }] of this.cells) {
      const names = actions(state).map((action) => this.task.actions[action]);
      const directions = names.filter((name) => ARROWS.has(name));
      colour(group, value(state));
      group.dataset.actions = names.join();
      number.textContent = this.brief(value(state));
      word.textContent = directions.length ? "" : this.cut(names.join(", "));
      arrows.setAttribute("d", arrowPath(directions));
      if (!Q || this.dense) continue;
      this.task.choices[state].filter(isWay).forEach((action, index) => {
        const shape =
          wedges.children[index] ?? wedges.appendChild(wedge(this.task.actions[action]));
        colour(shape, Q[state][action]);
      });
    }
  }

  /** At most three digits fit in a cell. */
  brief(value) {
    return figure(Math.abs(value) < 1 ? Number(value.toFixed(2)) : value, 3);
  }

  /** Outline a state boldly and some others with dashes, put the agent on a state, and scroll. */
  point({ picked, dashed = [], agent }) {
    const isShown = (state) => this.task.place(state)?.panel === this.panel;
    const outline = (className) => (state) =>
      svg("g", { transform: this.at(this.task.place(state)) }, tile(className, this.rowHeight));
    const bold = [picked].filter(isShown).map(outline("pg-picked"));
    const others = [...new Set(dashed)].filter(isShown).map(outline("pg-next"));
    this.overlay.replaceChildren(...others, ...bold);
    this.agent.setAttribute("visibility", isShown(agent) ? "visible" : "hidden");
    if (isShown(agent)) {
      const { row, column } = this.task.place(agent);
      this.agent.style.transform = `translate(${100 * column}px, ${this.rowHeight * row}px)`;
    }
    this.follow(isShown(agent) ? agent : picked);
  }

  /**
   * Scroll the board, but not the page, until a state's cell and half of its neighbours are in
   * view. While the state stays the same, the board stays where the reader has put it.
   */
  follow(state) {
    const scroller = part("scroller");
    const hidden = Math.max(
      scroller.scrollWidth - scroller.clientWidth,
      scroller.scrollHeight - scroller.clientHeight,
    );
    this.hint.hidden = hidden < 2;
    const shape = scroller.querySelector(`[data-state="${state}"]`);
    const followed = `${this.task.key} ${state}`;
    if (!shape || scroller.dataset.followed === followed) return;
    scroller.dataset.followed = followed;
    const [cell, frame] = [shape.getBoundingClientRect(), scroller.getBoundingClientRect()];
    const beyond = (near, far, room) =>
      Math.min(cell[near] - room - frame[near], 0) + Math.max(cell[far] + room - frame[far], 0);
    scroller.scrollBy(
      beyond("left", "right", cell.width / 2),
      beyond("top", "bottom", cell.height / 2),
    );
  }
}
