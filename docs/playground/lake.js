// The lake that a reader paints: its settings and its model, as in rlreport.envs.frozen_lake.
"use strict";

const LAKE_KEY = "course-lake";
/** The map is `envs.random_map(8, seed=1)`, and the rules are the defaults of `frozen_lake`. */
const FIRST_LAKE = {
  map: "SHFHFFHF-FFFFFFFF-FFFFFFFH-HFFFFHFF-FFFHFFFF-FHFFHFFF-FHFFFHFF-HHHFFFFG",
  slippery: "no",
  holes: "end",
  goal_reward: 100,
  hole_reward: -10,
  step_reward: -1,
};
const LAKE_ACTIONS = ["left", "down", "right", "up"];
const LAKE_STEP_LIMIT = 200;
const LONGEST_SIDE = 16;
const LARGEST_REWARD = 1e6;

/** The rows of a map in capitals. Anything but a letter or a digit separates two rows. */
const rowsOf = (map) => map.toUpperCase().match(/[\p{L}\d]+/gu) ?? [];

/** What is wrong with a map, or "" if nothing is. */
function mapFault(map) {
  const rows = rowsOf(map);
  if (/[^SFHG]/.test(rows.join(""))) return "may have only the letters S, F, H and G";
  if (!rows.join("").includes("S")) return "needs a start, S";
  if (rows.some((row) => row.length !== rows[0].length)) return "needs rows of equal length";
  if (Math.max(rows.length, rows[0].length) > LONGEST_SIDE) {
    return `may have at most ${LONGEST_SIDE} rows and ${LONGEST_SIDE} columns`;
  }
  return "";
}

/** The lake's settings as they were asked for. One that is missing or wrong is as in `before`. */
function validLake(asked, before) {
  const reward = (name) => within(asked[name], -LARGEST_REWARD, LARGEST_REWARD, before[name]);
  return {
    map: mapFault(asked.map ?? "") ? before.map : rowsOf(asked.map).join("-"),
    slippery: among(asked.slippery, [before.slippery, "no", "yes"]),
    holes: among(asked.holes, [before.holes, "end", "restart"]),
    goal_reward: reward("goal_reward"),
    hole_reward: reward("hole_reward"),
    step_reward: reward("step_reward"),
  };
}

/** A map with one cell painted. The start and the goal move; a second tap on a hole removes it. */
function painted(map, cell, letter) {
  const width = rowsOf(map)[0].length;
  const at = cell + Math.floor(cell / width); // A dash follows each row.
  const others = "SG".includes(letter) ? map.replaceAll(letter, "F") : map;
  const mark = letter === "H" && map[at] === "H" ? "F" : letter;
  return others.slice(0, at) + mark + others.slice(at + 1);
}

/** A square of ice, with the start and the goal in opposite corners. */
function emptyMap(side) {
  const ice = Array(side).fill("F".repeat(side)).join("-");
  return `S${ice.slice(1, -1)}G`;
}

/** The outcomes of an action on a lake. States are numbered row by row. */
function lakeOutcomes(lake, rows, starts, state, action) {
  const width = rows[0].length;
  const [row, column] = [Math.floor(state / width), state % width];
  if ("HG".includes(rows[row][column])) {
    return [{ probability: 1, successor: state, reward: 0, ended: 1, goal: 0, fell: 0 }];
  }
  const turns = lake.slippery === "yes" ? [-1, 0, 1] : [0];
  return turns.flatMap((turn) => {
    const [down, across] = WAYS.get(LAKE_ACTIONS[(action + turn + 4) % 4]);
    const toRow = within(row + down, 0, rows.length - 1);
    const toColumn = within(column + across, 0, width - 1);
    const letter = rows[toRow][toColumn];
    const [goal, fell] = [letter === "G", letter === "H"];
    const reward = { G: lake.goal_reward, H: lake.hole_reward }[letter] ?? lake.step_reward;
    const restarts = fell && lake.holes === "restart";
    const successors = restarts ? starts : [toRow * width + toColumn];
    const probability = 1 / turns.length / successors.length;
    const ended = goal || (fell && !restarts);
    return successors.map((successor) => ({ probability, successor, reward, ended, goal, fell }));
  });
}

/** A lake in the form of a task's data file, with `fell` to mark the outcomes that enter a hole. */
function lakeData(lake) {
  const rows = rowsOf(lake.map);
  const letters = [...rows.join("")];
  const starts = [...letters.keys()].filter((state) => letters[state] === "S");
  const byState = letters.map((_, state) =>
    LAKE_ACTIONS.map((_, action) => lakeOutcomes(lake, rows, starts, state, action)),
  );
  const offsets = [0];
  for (const outcomes of byState.flat()) offsets.push(offsets.at(-1) + outcomes.length);
  const reached = new Set(starts); // The loop also visits what it adds.
  for (const state of reached) {
    for (const { successor, ended } of byState[state].flat()) if (!ended) reached.add(successor);
  }
  const all = byState.flat(2);
  const column = (Type, name) => Type.from(all, (outcome) => outcome[name]);
  const grid = (cell) => [rows.map((row, r) => [...row].map((_, c) => cell(r * row.length + c)))];
  return {
    key: LAKE_KEY,
    lake,
    source: "a lake of your own, whose map and rules are part of this page’s address",
    maxSteps: LAKE_STEP_LIMIT,
    defaults: { gamma: 0.98, inPlace: true, tol: 1e-8 },
    names: {},
    layout: {
      kind: "lake",
      cells: grid((state) => state),
      marks: grid((state) => letters[state].replace("F", "")),
      actions: LAKE_ACTIONS,
      panels: [""],
      rows: [],
      columns: [],
      row_title: "",
      column_title: "",
      walls: [],
    },
    offsets: Int32Array.from(offsets),
    probability: column(Float64Array, "probability"),
    successor: column(Int32Array, "successor"),
    reward: column(Float64Array, "reward"),
    ended: column(Uint8Array, "ended"),
    goal: column(Uint8Array, "goal"),
    fell: column(Uint8Array, "fell"),
    start: Float64Array.from(letters, (letter) => (letter === "S") / starts.length),
    reachable: Uint8Array.from(letters, (_, state) => reached.has(state)),
  };
}

/** A lake as a table of study.toml. */
function lakeToml(lake, stepLimit) {
  return [
    "[envs.lake]",
    "map = [",
    ...rowsOf(lake.map).map((row) => `    "${row}",`),
    "]",
    `slippery = ${lake.slippery === "yes"}`,
    `holes = "${lake.holes}"`,
    `rewards = [${lake.goal_reward}, ${lake.hole_reward}, ${lake.step_reward}] # goal, hole, step`,
    `max_steps = ${stepLimit}`,
    "",
  ].join("\n");
}
