// Moves as people write them. Everywhere else, a move is an action: a number from 0.

import { game } from "./state.js";

const MOST_LISTED = 7;
/** A cell such as b2, or any one character but a separator. */
const MOVE = /[a-z]\d+|[^\s,[\]]/gu;

export function nameOf(action) {
  return game.board.move_names[action];
}

export function formatMoves(actions) {
  return actions.map(nameOf).join("");
}

/** The actions in a move string, legal or not. Throws at a move that cannot be read. */
export function parseMoves(text) {
  const names = game.board.move_names;
  return (text.toLowerCase().match(MOVE) ?? []).map((name, ply) => {
    if (names.includes(name)) return names.indexOf(name);
    throw new Error(`Move ${ply + 1} is “${name}”, but the ${game.board.move_noun}s are ${rangeOfNames()}.`);
  });
}

/** From the bottom left to the top right. */
function rangeOfNames() {
  const { column_names: columns, row_names: rows } = game.board;
  return `${columns[0]}${rows.at(-1) ?? ""} to ${columns.at(-1)}${rows[0] ?? ""}`;
}

/** Some moves in a sentence: "3, 4 or 5". */
export function listOf(actions, conjunction) {
  const names = actions.map(nameOf);
  if (names.length > MOST_LISTED) names.splice(MOST_LISTED - 1, Infinity, `${names.length - MOST_LISTED + 1} others`);
  const last = names.pop();
  return names.length > 0 ? `${names.join(", ")} ${conjunction} ${last}` : last;
}
