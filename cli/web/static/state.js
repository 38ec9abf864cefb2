// The page's state. actions.js changes it, and view.js shows it.

import { replay } from "./rules.js";

export const game = {
  size: null, // the board's width and height
  line: "", // every move, undone ones too
  at: 0, // how many of them are on the board
  sides: [], // by seat: its agent ("" for a person), temperature and autoplay
  held: false, // autoplay waits, as after loading a position or an error
  thinking: null, // the AbortController of the request for a machine's move
};

/** The moves on the board. */
export function currentMoves() {
  return game.line.slice(0, game.at);
}

export function undoneMoves() {
  return game.line.slice(game.at);
}

export function currentPosition() {
  return replay(currentMoves(), game.size);
}

export function sideToMove() {
  return game.sides[game.at % 2];
}

export function waitingSide() {
  return game.sides[(game.at + 1) % 2];
}
