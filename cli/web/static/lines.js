// The game and its variations. A move only ever adds to them.

import { currentLine, currentMoves, game, MAIN_LINE } from "./state.js";

/** How many moves two lines have in common before they part. */
function sharedLength(line, other) {
  const firstDifference = line.findIndex((action, ply) => action !== other[ply]);
  return firstDifference < 0 ? line.length : firstDifference;
}

function startsWith(line, actions) {
  return sharedLength(actions, line) === actions.length;
}

/** The ply at which a variation leaves the game. */
export function branchOf(index) {
  return sharedLength(game.lines[index], game.lines[MAIN_LINE]);
}

/** How many of the current line's moves are those of a loaded game. */
export function loadedPlies() {
  return game.record ? branchOf(game.current) : 0;
}

/** The changes to the state that a move makes. It follows a line that has it, or extends one, or starts a variation. */
export function afterMove(action) {
  const moves = [...currentMoves(), action];
  const at = moves.length;
  const known = [game.current, ...game.lines.keys()].find((index) => startsWith(game.lines[index], moves));
  if (known !== undefined) return { current: known, at };
  const isAtTheEnd = game.at === game.lines[game.current].length;
  const isLoaded = game.record && game.current === MAIN_LINE;
  if (isAtTheEnd && !isLoaded) return { lines: game.lines.with(game.current, moves), at };
  return { lines: [...game.lines, moves], current: game.lines.length, at };
}

/** The changes that make the variation the game. The old game becomes a variation, unless it is the start of this. */
export function afterPromotion() {
  const others = game.lines.filter((line) => !startsWith(currentLine(), line));
  return { lines: [currentLine(), ...others], current: MAIN_LINE, record: null };
}
