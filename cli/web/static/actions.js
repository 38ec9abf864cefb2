// Everything that changes the position.

import { ask, forgetErrors, moveQuestion } from "./api.js";
import { byId, setText } from "./dom.js";
import { replay } from "./rules.js";
import { currentMoves, currentPosition, game, sideToMove, undoneMoves, waitingSide } from "./state.js";
import { draw, writeUrl } from "./view.js";

const PAUSE_MILLISECONDS = 450; // so that a machine's moves can be followed
const LONGEST_ECHO = 200; // characters of a bad move string that are left in its box

/** Every change of position or player comes through here, and cancels the move that was being thought about. */
export function change(changes) {
  game.thinking?.abort();
  game.thinking = null;
  Object.assign(game, changes);
  setText(byId("problem"), "");
  if ("at" in changes) {
    setText(byId("paste-problem"), "");
    byId("moves").value = currentMoves();
  }
  if (shouldAutoplay()) think();
  refresh();
}

/** Show the state, and ask again what the server failed to answer. */
export function refresh() {
  forgetErrors();
  writeUrl();
  draw(goTo);
}

export function playByHand(column) {
  if (!game.thinking && currentPosition().legal[column - 1]) play(column);
}

export function letMachineMove() {
  setText(byId("problem"), "");
  think();
  draw(goTo);
}

export function undo() {
  goTo(Math.max(game.at - stride(), 0));
}

export function redo() {
  goTo(Math.min(game.at + stride(), game.line.length));
}

/** Start from a move string, with more moves to redo; or say what is wrong with them. */
export function load(text, undoneText = "") {
  const moves = withoutSeparators(text);
  const line = moves + withoutSeparators(undoneText);
  try {
    replay(line, game.size);
  } catch (error) {
    byId("moves").value = text.slice(0, LONGEST_ECHO);
    setText(byId("paste-problem"), error.message);
    return;
  }
  change({ line, at: moves.length, held: moves.length > 0 });
}

function goTo(at) {
  change({ at });
}

/** Between two people, repeating the move that was undone keeps the rest of the line. */
function play(column) {
  const hasMachine = game.sides.some((side) => side.agent);
  const isRedo = !hasMachine && undoneMoves().startsWith(column);
  const line = isRedo ? game.line : currentMoves() + column;
  change({ line, at: game.at + 1, held: false });
}

function shouldAutoplay() {
  const { agent, autoplay } = sideToMove();
  const isWaiting = game.held || undoneMoves() !== "";
  return agent && autoplay && !isWaiting;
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
  if (answer.column) {
    play(answer.column);
  } else {
    change({ held: true });
    setText(byId("problem"), answer.error ?? `${agent} chose an illegal move.`);
  }
}

/** Against a machine, undo and redo stop only at the person's turns. */
function stride() {
  const personFacesMachine = !sideToMove().agent && waitingSide().agent;
  return personFacesMachine ? 2 : 1;
}

function withoutSeparators(text) {
  return text.replace(/[\s,]/g, "");
}
