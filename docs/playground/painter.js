// The controls with which a reader paints a lake, on the planners' page and the learning page.
"use strict";

const BRUSHES = { F: "Ice", H: "Hole", G: "Goal", S: "Start" };
const NEW_SIDES = [4, 6, 8, 12, LONGEST_SIDE];

const LAKE_CONTROLS = `
  <label>Ice <select id="pg-slippery" name="slippery">
    <option value="no">is firm</option><option value="yes">is slippery</option>
  </select></label>
  <label class="pg-wide">A hole <select id="pg-holes" name="holes">
    <option value="end">ends the episode</option><option value="restart">sends you back</option>
  </select></label>
  <label class="pg-number">Goal reward <input name="goal_reward" type="number" step="any"></label>
  <label class="pg-number">Hole reward <input name="hole_reward" type="number" step="any"></label>
  <label class="pg-number">Step reward <input name="step_reward" type="number" step="any"></label>
  <label>New map <select id="pg-new"><option value="">choose…</option></select></label>
  <label class="pg-wide">Map as text <input id="pg-map" name="map" spellcheck="false"></label>`;

/** A page that offers the painted lake beside the tasks of the study. */
class PageWithLake extends Page {
  /** The last valid lake, as a task's data. It outlasts a visit to another task. */
  lakeData = lakeData(FIRST_LAKE);
  brush = "H";

  /** `brushes` has the name of each letter that a tap can paint, and of "" if a tap can pick. */
  start(brushes = BRUSHES) {
    part("lake").innerHTML = LAKE_CONTROLS;
    part("new").append(
      new Option("the first map", FIRST_LAKE.map),
      ...NEW_SIDES.map((side) => new Option(`empty, ${side} × ${side}`, emptyMap(side))),
    );
    part("new").onchange = ({ target }) => {
      this.change({ map: target.value });
      target.value = "";
    };
    for (const [value, name] of Object.entries(brushes)) {
      const onclick = () => this.chooseBrush(value);
      part("brushes").append(Object.assign(html("button", "", name), { value, onclick }));
    }
    this.chooseBrush(this.brush);
    part("board").onclick = ({ target }) => {
      const cell = target.closest("[data-state]");
      if (cell) this.onTap(Number(cell.dataset.state));
    };
    super.start();
  }

  chooseBrush(brush) {
    this.brush = brush;
    for (const button of part("brushes").querySelectorAll("button")) {
      button.ariaPressed = button.value === brush;
    }
  }

  /** Paint a state's cell, or else pick it. */
  onTap(state) {
    const { lake } = this.task;
    if (lake && this.brush) this.change({ map: painted(lake.map, state, this.brush) });
    else this.pick(state);
  }

  pick(_state) {}

  async loadTask(key, asked) {
    if (key !== LAKE_KEY) return super.loadTask(key);
    const fault = asked.map === undefined ? "" : mapFault(asked.map);
    if (fault) say({ missing: `That map is not used: a map ${fault}.` });
    const lake = validLake(asked, this.lakeData.lake);
    if (JSON.stringify(lake) !== JSON.stringify(this.lakeData.lake)) this.lakeData = lakeData(lake);
    return this.lakeData;
  }

  setTask(task) {
    super.setTask(task);
    this.root.classList.toggle("pg-painting", Boolean(task.lake));
  }

  render() {
    super.render();
    const { lake } = this.task;
    if (!lake) return;
    // The theme copies this text when the button is pressed.
    part("copy").dataset.clipboardText = lakeToml(lake, this.view.limit ?? LAKE_STEP_LIMIT);
    part("other").search = new URLSearchParams({ task: LAKE_KEY, ...lake, gamma: this.view.gamma });
  }
}
