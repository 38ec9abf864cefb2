// The chart of the true and the believed value through the game.

import { byId, svgElement } from "./dom.js";
import { valueForRed, verdict } from "./verdicts.js";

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

const FEWEST_PLIES = 10;
const PLIES_PER_TICK = 5;
const LEVELS = { red: 1, draw: 0, yellow: -1 };

/** `truths` and `beliefs` hold the answer for each ply of the line. */
export function drawChart(line, at, truths, beliefs) {
  const plies = Math.max(line.length, FEWEST_PLIES);
  const x = (ply) => LEFT + (WIDTH * ply) / plies;
  const cursor = svgElement("line", { class: "now", x1: x(at), x2: x(at), y1: CURSOR_TOP, y2: CURSOR_BOTTOM });
  byId("chart").replaceChildren(
    ...levels(),
    ...ticks(plies, x),
    cursor,
    svgElement("path", { class: "true", d: pathThrough(truths, x, stepTo) }),
    svgElement("path", { class: "believed", d: pathThrough(beliefs, x, slopeTo) }),
    ...blunders(line, truths, x),
  );
}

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

function ticks(plies, x) {
  const labels = [];
  for (let ply = 0; ply <= plies; ply += PLIES_PER_TICK) {
    labels.push(svgElement("text", { x: x(ply), y: TICK_BASELINE, "text-anchor": "middle" }, ply));
  }
  return labels;
}

/** A value that is not known leaves a gap, and the path starts again after it. */
function pathThrough(answers, x, joinTo) {
  const values = answers.map(valueForRed);
  const parts = values.map((value, ply) => {
    if (value === null) return "";
    const followsAGap = ply === 0 || values[ply - 1] === null;
    const part = followsAGap ? dotAt : joinTo;
    return part(x(ply), y(value));
  });
  return parts.join("");
}

function blunders(line, truths, x) {
  const circles = [];
  for (let ply = 0; ply < line.length; ply++) {
    const valueAfter = valueForRed(truths[ply + 1], ply + 1);
    if (verdict(line, truths, ply) === "blunder" && valueAfter !== null) {
      circles.push(svgElement("circle", { cx: x(ply + 1), cy: y(valueAfter), r: BLUNDER_RADIUS }));
    }
  }
  return circles;
}
