// Beside the board: who is winning, the chart and the move list.

import { $, capital, element, setText, shape } from "./dom.js";
import { COLOURS } from "./rules.js";

const MARKS = { blunder: "??", slower: "?!" };

/** A value for the mover at a ply, from red's side. */
const forRed = (answer, ply) => (typeof answer?.value === "number" ? answer.value * (ply % 2 ? -1 : 1) : null);
const leader = (value) => COLOURS[Number(value < 0)];

function gauge(id, value, text) {
  setText($(id), text);
  $(`${id}-bar`).classList.toggle("unknown", value === null);
  $(`${id}-bar`).style.setProperty("--share", `${50 + 50 * (value ?? 0)}%`);
}

export function drawGauges(ply, over, truth, belief) {
  const [real, believed] = [forRed(truth, ply), forRed(belief, ply)];
  let text = truth?.error ?? "Solving…";
  if (real === 0) text = over ? "A draw" : "A draw with perfect play";
  else if (real !== null) text = `${capital(leader(real))} ${over ? "has won" : `wins in ${truth.plies_to_end}`}`;
  gauge("truth", real, text);

  text = over ? "The game is over" : (belief?.error ?? (belief ? "It gives moves, but no value" : "Thinking…"));
  if (believed !== null) {
    const sure = Math.round(50 + 50 * Math.abs(believed));
    text = sure === 50 ? "Sees neither side ahead" : `${sure}% sure that ${leader(believed)} wins`;
  }
  gauge("belief", believed, text);
}

/** How the move made at a ply compares with the best: "blunder", "slower", or "" if it is best or not yet known. */
function verdict(line, truths, ply) {
  const [best, made] = [truths[ply]?.score, truths[ply]?.move_scores?.[line[ply] - 1]];
  return made === best ? "" : made * best > 0 ? "slower" : "blunder";
}

export function drawList(line, at, truths, hints, goTo) {
  const items = $("list").children;
  while (items.length > line.length) $("list").lastChild.remove();
  [...line].forEach((column, ply) => {
    if (!items[ply]) { // buttons are kept, so that neither focus nor a click is lost to a redraw
      const button = element("button", {}, element("i", { class: "disc", "data-colour": COLOURS[ply % 2] }), element("span"));
      button.addEventListener("click", () => goTo(ply + 1));
      $("list").append(element("li", {}, button));
    }
    const button = items[ply].firstChild;
    const kind = hints ? verdict(line, truths, ply) : "";
    const better = kind ? `: a ${truths[ply].move_results[column - 1]}; ${truths[ply].best_columns.join(" or ")} is better` : "";
    button.className = `${kind} ${ply >= at ? "ahead" : ""}`;
    button.title = `Move ${ply + 1}, ${COLOURS[ply % 2]} in column ${column}${better}`;
    button.setAttribute("aria-current", ply + 1 === at);
    setText(button.lastChild, column + (MARKS[kind] ?? ""));
  });
}

export function drawChart(line, at, truths, beliefs) {
  const span = Math.max(line.length, 10);
  const x = (ply) => 44 + (348 * ply) / span;
  const y = (value) => 56 - 46 * value;
  const path = (answers, kind, step) => {
    const values = answers.map(forRed);
    const parts = values.map((value, ply) => {
      if (value === null) return "";
      if ((values[ply - 1] ?? null) === null) return `M${x(ply)} ${y(value)}h0`;
      return step ? `H${x(ply)}V${y(value)}` : `L${x(ply)} ${y(value)}`;
    });
    return shape("path", { class: kind, d: parts.join("") });
  };
  const levels = [["red", 1], ["draw", 0], ["yellow", -1]].flatMap(([name, value]) => [
    shape("line", { x1: x(0), x2: x(span), y1: y(value), y2: y(value) }),
    shape("text", { x: x(0) - 7, y: y(value) + 4, "text-anchor": "end" }, name),
  ]);
  const ticks = Array.from({ length: Math.floor(span / 5) + 1 }, (_, index) =>
    shape("text", { x: x(5 * index), y: 121, "text-anchor": "middle" }, 5 * index));
  const blunders = [...line].flatMap((_, ply) => {
    const after = forRed(truths[ply + 1], ply + 1);
    return verdict(line, truths, ply) === "blunder" && after !== null ? shape("circle", { cx: x(ply + 1), cy: y(after), r: 3.5 }) : [];
  });
  const now = shape("line", { class: "now", x1: x(at), x2: x(at), y1: 3, y2: 109 });
  $("chart").replaceChildren(...levels, ...ticks, now, path(truths, "true", true), path(beliefs, "believed"), ...blunders);
}
