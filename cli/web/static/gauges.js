// Who is winning: in truth, and as the watched agents see it.

import { illegalChoice, randomChoice } from "./choices.js";
import { byId, capitalised, setText } from "./dom.js";
import { beliefAt, truthAt, valueForRed } from "./hints.js";
import { listAgents } from "./players.js";
import { game } from "./state.js";

/** For each watched agent: the ids of its menu and of its gauge. */
const WATCHED = [
  { menu: "watched", gauge: "belief" },
  { menu: "compared", gauge: "other-belief" },
];

/** `changed` takes the agents to watch. */
export function buildGauges(changed) {
  for (const { menu } of WATCHED) {
    listAgents(byId(menu), "No agent");
    byId(menu).addEventListener("change", () => changed(WATCHED.map((each) => byId(each.menu).value)));
  }
}

export function drawGauges({ over: isOver, forfeited }) {
  const truth = truthAt(game.at);
  drawGauge("truth", truth, (value) => truthInWords(truth, value, isOver) + (forfeited ? ", had it gone on" : ""));
  for (const [index, { menu, gauge }] of WATCHED.entries()) {
    const agent = game.watched[index];
    const belief = agent && !isOver ? beliefAt(agent, game.at) : undefined;
    if (byId(menu).value !== agent) byId(menu).value = agent;
    byId(gauge).parentElement.hidden = !agent;
    drawGauge(gauge, belief, (value) => beliefInWords(belief, value, isOver));
    setText(byId(`${gauge}-note`), belief?.chances ? illegalChoice(belief) || randomChoice(belief) : "");
  }
}

function drawGauge(id, answer, inWords) {
  const value = valueForRed(answer, game.at);
  const bar = byId(`${id}-bar`);
  setText(byId(id), answer?.error ? `Error: ${answer.error}` : inWords(value));
  byId(id).classList.toggle("problem", Boolean(answer?.error));
  byId(id).role = answer?.error ? "alert" : null;
  bar.classList.toggle("unknown", value === null);
  bar.style.setProperty("--share", `${asPercent(value ?? 0)}%`);
}

function truthInWords(truth, value, isOver) {
  if (value === null) return truth ? "Out of reach" : "Solving…";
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
  return belief ? "It gives moves, but no value" : "Thinking…";
}

/** From 0 for a value of -1 to 100 for a value of 1. */
function asPercent(value) {
  return 50 + 50 * value;
}

function leader(value) {
  return value < 0 ? "yellow" : "red";
}
