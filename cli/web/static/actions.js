// Everything that changes the state.

import { writeAddress } from "./address.js";
import { ask, forgetErrors, moveQuestion } from "./api.js";
import { chanceInMove, illegalChoice } from "./choices.js";
import { askForHints } from "./hints.js";
import { afterMove, afterPromotion, branchOf, loadedPlies } from "./lines.js";
import { COLOURS } from "./rules.js";
import { currentLine, currentMoves, currentPosition, game, MAIN_LINE } from "./state.js";
import { playsItself, sideToMove, undoneMoves } from "./state.js";
import { fallsShort, nextBlunder } from "./verdicts.js";
import { draw } from "./view.js";

const PAUSE_MILLISECONDS = 450; // so that a machine's moves can be followed

/** Every change of position or player comes through here, and cancels the move that was being thought about. */
export function change(changes, isNewEntry = false) {
  game.thinking?.abort();
  Object.assign(game, { thinking: null, studied: null, author: null, remark: "", problem: "" }, changes);
  game.paused &&= playsItself();
  if (shouldAutoplay()) think();
  refresh(isNewEntry);
}

/** A change that moves no stone, and neither starts nor stops a machine. */
export function adjust(changes) {
  Object.assign(game, changes);
  refresh(false);
}

/** Show the state, and ask again what the server failed to answer. */
function refresh(isNewEntry) {
  forgetErrors();
  writeAddress(isNewEntry);
  redraw();
}

function redraw() {
  const hasTurnedOutBad = game.studied === game.at - 1 && fallsShort(game.studied);
  if (hasTurnedOutBad) {
    study(game.studied);
    return;
  }
  askForHints(redraw);
  draw();
}

// Playing.

export function playByHand(action) {
  if (game.thinking || !currentPosition().legal[action]) return;
  const { agent } = sideToMove();
  const remark = agent ? `You played ${COLOURS[game.at % 2]}'s stone, in place of ${agent}.` : "";
  change({ ...afterMove(action), author: "", held: game.held && playsItself(), remark });
}

export function letMachineMove() {
  think();
  adjust({ problem: "", remark: "", studied: null });
}

export function pauseOrResume() {
  change({ paused: Boolean(game.thinking), held: false });
}

export function swapSides() {
  change({ sides: game.sides.toReversed(), held: undoneMoves().length > 0 });
}

/**
 * A machine that has just been chosen starts, unless one is looking back through the game.
 * Whoever gives red to a machine before the first move, and has not chosen the opponent, means to play yellow.
 */
export function changeSide(seat, side) {
  const old = game.sides[seat];
  const changesSeat = seat === 0 && !old.agent && game.at === 0 && game.sides[1].agent === game.board.usual_agent;
  const sides = changesSeat && side.agent ? [side, old] : game.sides.with(seat, side);
  if (side.agent === old.agent && side.autoplay === old.autoplay) {
    adjust({ sides });
    return;
  }
  const isNewAgent = side.agent && side.agent !== old.agent && !game.watched.includes(side.agent);
  const watched = isNewAgent ? game.watched.with(0, side.agent) : game.watched;
  change({ sides, watched, held: undoneMoves().length > 0 });
}

function shouldAutoplay() {
  const { agent, autoplay } = sideToMove();
  return agent && autoplay && !game.held && !game.paused && !game.isChoosing;
}

async function think() {
  if (currentPosition().over) return;
  const { agent, temperature } = sideToMove();
  const request = new AbortController();
  game.thinking = request;
  const pause = new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
  const answer = await ask(moveQuestion(agent, currentMoves(), temperature), request.signal);
  await pause;
  if (game.thinking !== request) return;
  if (!answer.column) {
    change({ held: true, problem: answer.error ?? illegalChoice(answer) });
    return;
  }
  const chance = temperature === 0 ? chanceInMove(answer) : "";
  const remark = illegalChoice(answer) || (chance && `${chance}.`);
  change({ ...afterMove(answer.column - 1), author: agent, remark: remark && `Move ${game.at + 1}: ${remark}` });
}

// Looking back.

export function goTo(at) {
  change({ at, held: true });
}

export function undo() {
  const stride = isMachinesReply(game.at) && game.author !== "" ? 2 : 1;
  goTo(Math.max(game.at - stride, 0));
}

export function redo() {
  const stride = isMachinesReply(game.at + 2) ? 2 : 1;
  goTo(Math.min(game.at + stride, currentLine().length));
}

/** Whether the last of so many moves is a machine's, against a person. Undo and redo do not stop before such a move. */
function isMachinesReply(moves) {
  const wasPlayedHere = moves > loadedPlies() && moves <= currentLine().length;
  return wasPlayedHere && !game.sides[moves % 2].agent && Boolean(game.sides[(moves - 1) % 2].agent);
}

/** Show the move made at a ply: the position before it if there was a better one, and otherwise that after it. */
export function study(ply) {
  change({ at: fallsShort(ply) ? ply : ply + 1, studied: ply, held: true });
}

export function studyBlunder(step) {
  const ply = nextBlunder(step);
  if (ply !== undefined) study(ply);
}

/** To a variation's end; or to the game, where the variation on the board left it. */
export function showLine(index) {
  if (index === game.current) return;
  const at = index === MAIN_LINE ? branchOf(game.current) : game.lines[index].length;
  change({ current: index, at, held: true });
}

export function promoteVariation() {
  change(afterPromotion());
}

// Other games.

/** Put another game in place of this one, to which the browser's Back returns. A new game has no record. */
export function open(line, at, record, others = {}) {
  const hasMoves = game.lines.some((each) => each.length > 0);
  const remark = hasMoves ? "The browser's Back returns to the last game." : "";
  const fresh = { lines: [line], current: MAIN_LINE, paused: false };
  change({ ...fresh, at, record, held: record !== null, remark, ...others }, true);
}
