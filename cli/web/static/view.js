// Showing the state.

import { drawBoard } from "./board.js";
import { drawChart } from "./chart.js";
import { byId, capitalised, disc, element, setText } from "./dom.js";
import { drawGauges } from "./gauges.js";
import { branchOf, loadedPlies } from "./lines.js";
import { drawList } from "./list.js";
import { drawMoveBox } from "./movebox.js";
import { drawPlayers } from "./players.js";
import { COLOURS } from "./rules.js";
import { currentPosition, currentStudy, game, MAIN_LINE, playsItself, sideToMove, undoneMoves } from "./state.js";
import { commentOn, fallsShort, losingPly, nextBlunder, plyInView } from "./verdicts.js";

export function draw() {
  const position = currentPosition();
  document.body.classList.toggle("no-hints", !game.showsHints);
  byId("hints").checked = game.showsHints;
  byId("studies").value = game.record?.study ?? "";
  drawStatus(position);
  drawBoard(position);
  drawButtons(position);
  drawNotes(position);
  drawMoveBox();
  drawGauges(position);
  drawPlayers();
  drawChart();
  drawList();
}

function drawStatus(position) {
  const { mover, winning, forfeited, over } = position;
  const names = game.at <= loadedPlies() ? (currentStudy()?.players ?? []) : [];
  if (winning.length > 0) setStatus(1 - mover, game.author || names[1 - mover], " wins");
  else if (forfeited) setStatus(1 - mover, names[1 - mover], " wins by forfeit");
  else if (over) setStatus(null, "", "A draw");
  else setStatus(mover, sideToMove().agent || names[mover], game.thinking ? " is thinking…" : " to move");
}

/** The name has an element of its own, to be cut short on a narrow screen. As with `setText`, an equal text stays. */
function setStatus(seat, who, words) {
  const status = byId("status");
  const name = seat === null ? "" : playerAt(seat, who);
  if (status.textContent === name + words) return;
  const player = seat === null ? [] : [disc(COLOURS[seat]), element("span", { title: name }, name)];
  status.replaceChildren(...player, words);
}

function playerAt(seat, who) {
  const colour = capitalised(COLOURS[seat]);
  return who ? `${colour} (${who})` : colour;
}

function machineIsWaiting(position) {
  return Boolean(sideToMove().agent) && !game.thinking && !position.over && !position.forfeited;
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
  setText(byId("comment"), game.showsHints ? commentOnView() : "");
  byId("comment").classList.toggle("mistake", plyInView() === game.at && fallsShort(game.at));

  byId("variation").hidden = game.current === MAIN_LINE;
  setText(byId("branch"), `A variation from move ${branchOf(game.current) + 1}.`);

  const colour = COLOURS[position.mover];
  const standIn = `A click on the board now plays ${colour}'s stone, in place of ${sideToMove().agent}.`;
  setText(byId("remark"), [game.remark, machineIsWaiting(position) ? standIn : ""].filter(Boolean).join(" "));
  const forfeit = `Move ${game.at + 1}: ${colour} forfeited${currentStudy()?.forfeit_cause ?? ""}.`;
  setText(byId("problem"), game.problem || (position.forfeited ? forfeit : ""));
}

/** On the move that the list highlights, while one is looking back. */
function commentOnView() {
  const ply = plyInView();
  if (ply < 0 || (game.studied === null && undoneMoves().length === 0)) return "";
  return (ply === losingPly() ? "The losing move. " : "") + commentOn(ply);
}
