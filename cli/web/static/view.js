// Showing the state, on the page and in its URL. It asks the server for the hints that it lacks.

import { known, moveQuestion, truthQuestion, want } from "./api.js";
import { drawBoard, drawColumns } from "./board.js";
import { drawChart } from "./chart.js";
import { byId, capitalised, disc, setText } from "./dom.js";
import { drawGauges, drawList } from "./panels.js";
import { COLOURS, replay } from "./rules.js";
import { currentMoves, currentPosition, game, sideToMove, undoneMoves } from "./state.js";

/** What the URL calls a side that has no agent. */
export const PERSON = "person";

export function writeUrl() {
  const [red, yellow] = game.sides.map((side) => side.agent || PERSON);
  const query = new URLSearchParams({ moves: currentMoves(), red, yellow, beliefs: byId("watched").value });
  if (undoneMoves()) query.set("undone", undoneMoves());
  if (!byId("hints").checked) query.set("hints", "off");
  history.replaceState(null, "", `?${query}`);
}

/** Draws again as each hint comes in. A click in the move list calls `goTo` with a number of moves. */
export function draw(goTo) {
  const showsHints = byId("hints").checked;
  const questions = questionsByPly();
  want(showsHints ? mostUrgentFirst(questions) : [], () => draw(goTo));

  const position = currentPosition();
  const truths = questions.map(({ truth }) => known(truth));
  const beliefs = questions.map(({ belief }) => known(belief));
  document.body.classList.toggle("no-hints", !showsHints);
  drawStatus(position);
  drawButtons(position);
  drawBoard(currentMoves(), position, !game.thinking);
  drawColumns(position, truths[game.at], beliefs[game.at]);
  drawGauges(game.at, position.over, truths[game.at], beliefs[game.at]);
  drawChart(game.line, game.at, truths, beliefs);
  drawList(game.line, game.at, truths, showsHints, goTo);
}

/** For each position of the line, what to ask for its truth and for the watched agent's belief. */
function questionsByPly() {
  const agent = byId("watched").value;
  const questions = [];
  for (let ply = 0; ply <= game.line.length; ply++) {
    const moves = game.line.slice(0, ply);
    questions.push({ truth: truthQuestion(moves), belief: moveQuestion(agent, moves) });
  }
  if (replay(game.line, game.size).over) questions.at(-1).belief = null;
  return questions;
}

/** The position on the board, and then the others from the last back. */
function mostUrgentFirst(questions) {
  const others = questions.filter((_, ply) => ply !== game.at).reverse();
  const inOrder = [questions[game.at], ...others].flatMap(({ truth, belief }) => [belief, truth]);
  return inOrder.filter((question) => question !== null);
}

function drawStatus(position) {
  const waitingSeat = 1 - position.mover;
  if (position.winning.length > 0) setStatus(`${nameOf(waitingSeat)} wins`, COLOURS[waitingSeat]);
  else if (position.over) setStatus("A draw", null);
  else if (game.thinking) setStatus(`${nameOf(position.mover)} is thinking…`, COLOURS[position.mover]);
  else setStatus(`${nameOf(position.mover)} to move`, COLOURS[position.mover]);
}

function nameOf(seat) {
  const colour = capitalised(COLOURS[seat]);
  const { agent } = game.sides[seat];
  return agent ? `${colour} (${agent})` : colour;
}

/** As with `setText`, an equal text is left alone. */
function setStatus(text, colour) {
  const status = byId("status");
  if (status.textContent === text) return;
  const parts = colour ? [disc(colour), text] : [text];
  status.replaceChildren(...parts);
}

function drawButtons(position) {
  const machineIsWaiting = sideToMove().agent && !game.thinking;
  byId("step").hidden = position.over || !machineIsWaiting;
  setText(byId("step"), `Let ${COLOURS[position.mover]} move`);
  byId("undo").disabled = game.at === 0;
  byId("redo").disabled = game.at === game.line.length;
}
