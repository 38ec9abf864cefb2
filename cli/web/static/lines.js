// The game and its variations. A move only ever adds to them.

import { currentMoves, game, MAIN_LINE } from "./state.js";

/** How many moves two lines have in common before they part. */
export function sharedLength(line, other) {
  const firstDifference = line.findIndex((action, ply) => action !== other[ply]);
  return firstDifference < 0 ? line.length : firstDifference;
}

export function startsWith(line, actions) {
  return sharedLength(actions, line) === actions.length;
}

/** The ply at which a variation leaves the game. */
export function branchOf(index) {
  return sharedLength(game.lines[index], game.lines[MAIN_LINE]);
}

/** The changes to the state that a move makes. It follows a line that has it, or extends one, or starts a variation. */
export function afterMove(action) {
  const moves = [...currentMoves(), action];
  const at = moves.length;
  const known = [game.current, ...game.lines.keys()].find((index) => startsWith(game.lines[index], moves));
  if (known !== undefined) return { current: known, at };
  const isAtTheEnd = game.at === game.lines[game.current].length;
  if (isAtTheEnd) return { lines: game.lines.with(game.current, moves), at };
  return { lines: [...game.lines, moves], current: game.lines.length, at };
}

/** The changes that make the variation the game. The old game becomes a variation. */
export function afterPromotion() {
  const others = game.lines.toSpliced(game.current, 1);
  const opening = Math.min(game.opening, branchOf(game.current));
  return { lines: [game.lines[game.current], ...others], current: MAIN_LINE, opening };
}
