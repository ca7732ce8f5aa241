// What the three pages share. All that a page shows follows from its `view`: a few settings, which
// are also its address. A control changes the setting of its `name`, and is itself set from it.
"use strict";

const MILLISECONDS_OF_WORK = 40;
const THEME_KEYS = ["n", "p", ".", ","];

/**
 * A page extends this with:
 * - `settle(asked)`: the complete and valid view nearest to the settings that were asked for;
 * - `kept(view)`: the settings that outlast a change of task;
 * - `*compute()`: the slow work for that view, which yields now and then;
 * - `draw()`; `rate()`; `advance()`, which says whether there is more; `atEnd()`; and `again()`,
 *   the changes with which Play goes on from the end.
 */
class Page {
  /** The settings whose change needs no new `compute`. */
  quick = [];
  /** The view to show when the address asks for none. */
  opening = {};
  /** The field whose text the reader has changed but not yet entered. */
  typedIn = null;
  requests = 0;
  root = document.getElementById("pg");
  player = new Player(this);

  offers(_task) {
    return true;
  }

  loadTask(key, _asked) {
    return load(`task.${key}`);
  }

  /** Load what else a view of this task needs. `settle` is handed the result. */
  async loadMore(_task, _asked) {}

  start() {
    this.root.oninput = ({ target }) => {
      if (target.type === "range") this.onControl(target);
      else this.typedIn = target;
    };
    this.root.onchange = ({ target }) => {
      if (target === this.typedIn) this.typedIn = null;
      if (target.type !== "range") this.onControl(target);
    };
    this.root.addEventListener("focusout", () => (this.typedIn = null));
    part("more").onclick = ({ target }) => (target.ariaExpanded = target.ariaExpanded !== "true");
    part("retry").onclick = () => this.open(this.view);
    part("play").onclick = () => this.ready && this.togglePlay();
    part("forward").onclick = () => this.ready && this.stepForward();
    addEventListener("popstate", () => this.open(address.read()));
    addEventListener("pagehide", () => this.player.pause());
    document.addEventListener("click", ({ target }) => target.closest("a") && address.flush());
    // The theme would turn the page on these keys.
    document.addEventListener("keydown", (event) => {
      if (THEME_KEYS.includes(event.key)) event.stopPropagation();
    });
    this.open(location.search ? address.read() : this.opening);
  }

  get ready() {
    return this.root.dataset.status === "ready";
  }

  onControl({ name, value }) {
    if (name === "task") this.open({ ...this.kept(this.view), task: value });
    else if (name) this.change({ [name]: value });
  }

  async change(changes) {
    const asked = { ...this.view, ...changes };
    const isQuick = Object.keys(changes).every((name) => this.quick.includes(name));
    if (!this.ready || !isQuick) return this.open(asked);
    this.player.pause();
    this.view = { ...this.view, ...this.settle(asked) };
    this.render();
  }

  async togglePlay() {
    if (this.player.playing) return this.player.pause();
    if (this.atEnd()) await this.change(this.again());
    if (this.ready) this.player.play();
  }

  stepForward() {
    this.player.pause();
    if (!this.atEnd()) this.advance();
    this.render();
  }

  /** Show a view. A later call overtakes this one. */
  async open(asked) {
    const request = ++this.requests;
    const overtaken = () => request !== this.requests;
    this.player.pause();
    this.view = asked;
    this.setStatus("loading", "Loading…");
    let data, more;
    try {
      const key = this.chooseTask(await load("tasks"), asked.task);
      if (!key) return this.setStatus("empty");
      data = await this.loadTask(key, asked);
      more = await this.loadMore(data, asked);
    } catch (error) {
      console.error(error);
      if (!overtaken()) this.setStatus("failed", "The data for this view did not load.");
      return;
    }
    if (overtaken()) return;
    if (this.task?.data !== data) this.setTask(new Task(data));
    this.view = { task: data.key, ...data.lake, ...this.settle(asked, more) };
    this.showSettings();
    this.setStatus("computing", "Computing…");
    if (!(await inSlices(this.compute(), overtaken))) return;
    this.setStatus("ready");
    this.render();
  }

  /** Fill the menu of tasks, and give the key of the one to show. */
  chooseTask(menu, wanted) {
    const tasks = menu.tasks.filter((task) => this.offers(task));
    if (!part("task").length) {
      for (const label of menu.groups) {
        const members = tasks.filter(({ group }) => group === label);
        const options = members.map(({ title, key }) => new Option(title, key));
        const group = Object.assign(html("optgroup", "", ...options), { label });
        if (options.length) part("task").append(group);
      }
    }
    const task = tasks.find(({ key }) => key === wanted) ?? tasks[0];
    const isMissing = task && wanted && task.key !== wanted;
    const leftOut = menu.leftOut.join("; ");
    say({
      missing: isMissing ? `This page has no task “${wanted}”, so it shows ${task.title}.` : "",
      "left-out": leftOut && `Not offered, as too large or without a model: ${leftOut}.`,
    });
    part("task").value = task?.key;
    return task?.key;
  }

  setTask(task) {
    this.task = task;
    this.board = new Board(task);
    say({ about: task.about() });
  }

  setStatus(status, message = "") {
    this.root.dataset.status = status;
    this.root.ariaBusy = ["loading", "computing"].includes(status);
    say({ status: message });
  }

  showSettings() {
    for (const control of this.root.querySelectorAll("[name]")) {
      const value = this.view[control.name];
      const isInUse = control === (this.player.playing ? document.activeElement : this.typedIn);
      if (!isInUse) control.value = value === "last" ? control.max : (value ?? "");
      if (control.dataset.caption) caption(control.name, `${control.dataset.caption} = ${value}`);
    }
  }

  render() {
    this.draw();
    this.showSettings();
    address.write(this.view);
  }
}

/** Run a generator, with pauses in which the page can respond. Says whether it was finished. */
async function inSlices(work, isUnwanted) {
  let began = performance.now();
  for (const _ of work) {
    if (performance.now() - began < MILLISECONDS_OF_WORK) continue;
    await new Promise((resume) => setTimeout(resume));
    if (isUnwanted()) return false;
    began = performance.now();
  }
  return true;
}
