// Moves as people write them. Everywhere else, a move is an action: a number from 0.

import { game } from "./state.js";

const SEPARATORS = /[\s,[\]]/g;

export function nameOf(action) {
  return game.board.move_names[action];
}

export function formatMoves(actions) {
  return actions.map(nameOf).join("");
}

/** The actions in a move string, legal or not. Throws at a move that cannot be read. */
export function parseMoves(text) {
  const names = game.board.move_names;
  return [...text.replace(SEPARATORS, "")].map((name, ply) => {
    if (names.includes(name)) return names.indexOf(name);
    throw new Error(`Move ${ply + 1} is “${name}”, but the columns are ${names[0]} to ${names.at(-1)}.`);
  });
}

/** Some moves in a sentence: "3, 4 or 5". */
export function listOf(actions, conjunction) {
  const names = actions.map(nameOf);
  const last = names.pop();
  return names.length > 0 ? `${names.join(", ")} ${conjunction} ${last}` : last;
}
