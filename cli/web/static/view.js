// Showing the state.

import { drawBoard } from "./board.js";
import { drawChart } from "./chart.js";
import { byId, capitalised, disc, element, setText } from "./dom.js";
import { drawGauges } from "./gauges.js";
import { branchOf } from "./lines.js";
import { drawList, lossInWords } from "./list.js";
import { drawMoveBox } from "./movebox.js";
import { drawPlayers } from "./players.js";
import { COLOURS } from "./rules.js";
import { currentPosition, game, MAIN_LINE, playsItself, sideToMove, undoneMoves } from "./state.js";
import { commentOn, fallsShort, losingPly, nextBlunder } from "./verdicts.js";

export function draw() {
  const position = currentPosition();
  document.body.classList.toggle("no-hints", !game.showsHints);
  byId("hints").checked = game.showsHints;
  drawStatus(position);
  drawBoard(position);
  drawButtons(position);
  drawNotes(position);
  drawMoveBox();
  drawGauges(position.over);
  drawPlayers();
  drawChart();
  drawList();
}

function drawStatus(position) {
  if (position.winning.length > 0) setStatus(1 - position.mover, " wins");
  else if (position.over) setStatus(null, "A draw");
  else setStatus(position.mover, game.thinking ? " is thinking…" : " to move");
}

/** The name has an element of its own, to be cut short on a narrow screen. As with `setText`, an equal text stays. */
function setStatus(seat, words) {
  const status = byId("status");
  const name = seat === null ? "" : playerAt(seat);
  if (status.textContent === name + words) return;
  const player = seat === null ? [] : [disc(COLOURS[seat]), element("span", { title: name }, name)];
  status.replaceChildren(...player, words);
}

function playerAt(seat) {
  const colour = capitalised(COLOURS[seat]);
  const { agent } = game.sides[seat];
  return agent ? `${colour} (${agent})` : colour;
}

function machineIsWaiting(position) {
  return Boolean(sideToMove().agent) && !game.thinking && !position.over;
}

function drawButtons(position) {
  byId("step").hidden = !machineIsWaiting(position);
  setText(byId("step"), `Let ${COLOURS[position.mover]} move`);
  byId("pause").hidden = position.over || !playsItself();
  setText(byId("pause"), game.thinking ? "Pause" : "Resume");
  byId("undo").disabled = game.at === 0;
  byId("redo").disabled = undoneMoves().length === 0;
  byId("previous-mistake").disabled = nextBlunder(-1) === undefined;
  byId("next-mistake").disabled = nextBlunder(1) === undefined;
}

function drawNotes(position) {
  const hasNextMove = undoneMoves().length > 0;
  const loss = game.at === losingPly() ? ` That ${lossInWords(game.at)}.` : "";
  setText(byId("comment"), hasNextMove ? commentOn(game.at) + loss : "");
  byId("comment").classList.toggle("mistake", fallsShort(game.at));

  byId("variation").hidden = game.current === MAIN_LINE;
  setText(byId("branch"), `A variation from move ${branchOf(game.current) + 1}.`);

  const colour = COLOURS[position.mover];
  const standIn = `A click on the board now plays ${colour}'s stone, in place of ${sideToMove().agent}.`;
  setText(byId("remark"), [game.remark, machineIsWaiting(position) ? standIn : ""].filter(Boolean).join(" "));
  setText(byId("problem"), game.problem);
}
