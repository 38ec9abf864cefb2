// Beside the board: who is winning, and the move list.

import { byId, capitalised, disc, element, setText } from "./dom.js";
import { COLOURS } from "./rules.js";
import { valueForRed, verdict } from "./verdicts.js";

const MARKS = { blunder: "??", slower: "?!" };

export function drawGauges(ply, isOver, truth, belief) {
  const trueValue = valueForRed(truth, ply);
  const believedValue = valueForRed(belief, ply);
  drawGauge("truth", trueValue, truthInWords(truth, trueValue, isOver));
  drawGauge("belief", believedValue, beliefInWords(belief, believedValue, isOver));
}

function drawGauge(id, value, text) {
  const bar = byId(`${id}-bar`);
  setText(byId(id), text);
  bar.classList.toggle("unknown", value === null);
  bar.style.setProperty("--share", `${asPercent(value ?? 0)}%`);
}

function truthInWords(truth, value, isOver) {
  if (value === null) return truth?.error ?? "Solving…";
  if (value === 0) return isOver ? "A draw" : "A draw with perfect play";
  const winner = capitalised(leader(value));
  return isOver ? `${winner} has won` : `${winner} wins in ${truth.plies_to_end}`;
}

function beliefInWords(belief, value, isOver) {
  if (value !== null) {
    const sure = Math.round(asPercent(Math.abs(value)));
    return sure === 50 ? "Sees neither side ahead" : `${sure}% sure that ${leader(value)} wins`;
  }
  if (isOver) return "The game is over";
  if (!belief) return "Thinking…";
  return belief.error ?? "It gives moves, but no value";
}

/** From 0 for a value of -1 to 100 for a value of 1. */
function asPercent(value) {
  return 50 + 50 * value;
}

function leader(value) {
  return value < 0 ? "yellow" : "red";
}

/** The buttons are kept, so that neither focus nor a click is lost to a redraw. `goTo` takes a number of moves. */
export function drawList(line, at, truths, showsHints, goTo) {
  const list = byId("list");
  while (list.children.length > line.length) list.lastChild.remove();
  while (list.children.length < line.length) list.append(listItem(list.children.length, goTo));
  for (const [ply, column] of [...line].entries()) {
    const button = list.children[ply].firstChild;
    const fault = showsHints ? verdict(line, truths, ply) : "";
    const comment = fault ? `: ${advice(truths[ply], column)}` : "";
    const isUndone = ply >= at;
    button.className = `${fault} ${isUndone ? "ahead" : ""}`;
    button.title = `Move ${ply + 1}, ${COLOURS[ply % 2]} in column ${column}${comment}`;
    button.setAttribute("aria-current", ply + 1 === at);
    setText(button.lastChild, column + (MARKS[fault] ?? ""));
  }
}

function listItem(ply, goTo) {
  const button = element("button", {}, disc(COLOURS[ply % 2]), element("span"));
  button.addEventListener("click", () => goTo(ply + 1));
  return element("li", {}, button);
}

function advice(truth, column) {
  const result = truth.move_results[column - 1];
  return `a ${result}; ${truth.best_columns.join(" or ")} is better`;
}
