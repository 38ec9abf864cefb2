// The chart of the true and the believed values through the game.

import { byId, setText, svgElement } from "./dom.js";
import { beliefAt, pliesOfLine, truthAt, valueForRed } from "./hints.js";
import { currentLine, game } from "./state.js";
import { losingPly, verdictAt } from "./verdicts.js";

// In the units of the chart's viewBox, which is 400 by 124.
const LEFT = 44;
const WIDTH = 348;
const MIDDLE = 56;
const HALF_HEIGHT = 46;
const CURSOR_TOP = 3;
const CURSOR_BOTTOM = 109;
const TICK_BASELINE = 121;
const LABEL_GAP = 7;
const LABEL_DROP = 4; // from a level down to the baseline of its label
const BLUNDER_RADIUS = 3.5;
const LOSING_RADIUS = 6;

const FEWEST_PLIES = 10;
const PLIES_PER_TICK = 5;
const LEVELS = { red: 1, draw: 0, yellow: -1 };
const BELIEF_CLASSES = ["believed", "other"];

/** A click calls `pick` with the nearest number of moves. */
export function buildChart(pick) {
  const chart = byId("chart");
  chart.addEventListener("click", (event) => {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
    const ply = Math.round(((point.x - LEFT) / WIDTH) * pliesAcross());
    pick(Math.min(Math.max(ply, 0), currentLine().length));
  });
}

export function drawChart() {
  const cursor = { class: "now", x1: x(game.at), x2: x(game.at), y1: CURSOR_TOP, y2: CURSOR_BOTTOM };
  const beliefs = game.watched.map((agent, index) => {
    const answers = agent ? pliesOfLine().map((ply) => beliefAt(agent, ply)) : [];
    return svgElement("path", { class: BELIEF_CLASSES[index], d: pathThrough(answers, slopeTo) });
  });
  byId("chart").replaceChildren(
    ...levels(),
    ...ticks(),
    svgElement("line", cursor),
    svgElement("path", { class: "true", d: pathThrough(pliesOfLine().map(truthAt), stepTo) }),
    ...beliefs,
    ...blunders(),
  );
  for (const [index, agent] of game.watched.entries()) {
    const key = byId("legend").querySelector(`.${BELIEF_CLASSES[index]}`).parentElement;
    key.hidden = !agent;
    setText(key.lastChild, agent);
  }
}

const pliesAcross = () => Math.max(currentLine().length, FEWEST_PLIES);
const x = (ply) => LEFT + (WIDTH * ply) / pliesAcross();
const y = (value) => MIDDLE - HALF_HEIGHT * value;

// Parts of an SVG path.
const dotAt = (across, down) => `M${across} ${down}h0`;
const stepTo = (across, down) => `H${across}V${down}`;
const slopeTo = (across, down) => `L${across} ${down}`;

function levels() {
  return Object.entries(LEVELS).flatMap(([name, value]) => [
    svgElement("line", { x1: LEFT, x2: LEFT + WIDTH, y1: y(value), y2: y(value) }),
    svgElement("text", { x: LEFT - LABEL_GAP, y: y(value) + LABEL_DROP, "text-anchor": "end" }, name),
  ]);
}

function ticks() {
  const labels = [];
  for (let ply = 0; ply <= pliesAcross(); ply += PLIES_PER_TICK) {
    labels.push(svgElement("text", { x: x(ply), y: TICK_BASELINE, "text-anchor": "middle" }, ply));
  }
  return labels;
}

/** A value that is not known leaves a gap, and the path starts again after it. */
function pathThrough(answers, joinTo) {
  const values = answers.map(valueForRed);
  const parts = values.map((value, ply) => {
    if (value === null) return "";
    const followsAGap = ply === 0 || values[ply - 1] === null;
    const part = followsAGap ? dotAt : joinTo;
    return part(x(ply), y(value));
  });
  return parts.join("");
}

function blunders() {
  const losing = losingPly();
  const circles = [];
  for (const ply of currentLine().keys()) {
    const valueAfter = valueForRed(truthAt(ply + 1), ply + 1);
    if (verdictAt(ply) === "blunder" && valueAfter !== null) {
      const radius = ply === losing ? LOSING_RADIUS : BLUNDER_RADIUS;
      circles.push(svgElement("circle", { cx: x(ply + 1), cy: y(valueAfter), r: radius }));
    }
  }
  return circles;
}
