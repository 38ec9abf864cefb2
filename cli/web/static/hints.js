// What the server has said of the current line. Any answer may still be missing, or be an error.
// With the hints off there are none, so nothing can give the answer away.

import { known, moveQuestion, truthQuestion, want } from "./api.js";
import { replay } from "./rules.js";
import { currentLine, game } from "./state.js";

export function truthAt(ply) {
  return hint(truthQuestion(currentLine().slice(0, ply)));
}

export function beliefAt(agent, ply) {
  return hint(moveQuestion(agent, currentLine().slice(0, ply)));
}

function hint(question) {
  return game.showsHints ? known(question) : undefined;
}

/** Every ply at which the line has a position. */
export function pliesOfLine() {
  return [...currentLine().keys(), currentLine().length];
}

/** The value in an answer about the position at a ply, from red's side; or null. */
export function valueForRed(answer, ply) {
  if (typeof answer?.value !== "number") return null;
  const redMoves = ply % 2 === 0;
  return redMoves ? answer.value : -answer.value;
}

/** Ask for what is missing: first about the position on the board, and then the others from the last back. */
export function askForHints(onAnswer) {
  const others = pliesOfLine().filter((ply) => ply !== game.at);
  const inOrder = [game.at, ...others.reverse()];
  want(game.showsHints ? inOrder.flatMap(questionsAt) : [], onAnswer);
}

function questionsAt(ply) {
  const moves = currentLine().slice(0, ply);
  const agents = replay(moves, game.board).over ? [] : new Set(game.watched.filter(Boolean));
  return [...[...agents].map((agent) => moveQuestion(agent, moves)), truthQuestion(moves)];
}
