// Moves as people write them. Everywhere else, a move is an action: a number from 0.

import { game } from "./state.js";

const MOST_LISTED = 7;
const SEPARATORS = /[\s,;[\]()'"]+/u;
const CELL_OR_OTHER = /[a-z]?\d+|[^\s,;[\]()'"]/gu;
const LETTERS = "abcdefghijklmnopqrstuvwxyz";

export function nameOf(action) {
  return game.board.move_names[action];
}

export function formatMoves(actions) {
  return actions.map(nameOf).join("");
}

/** The actions in a move string, legal or not, as `Game.parse_moves` reads it. Throws at a move that cannot be read. */
export function parseMoves(text) {
  const { move_names: usualNames, row_names: rows, move_noun: noun } = game.board;
  const moves = rows.length > 0 ? (text.toLowerCase().match(CELL_OR_OTHER) ?? []) : columnsIn(text);
  const letters = [...LETTERS.slice(0, usualNames.length)];
  const names = rows.length === 0 && letters.includes(moves[0]) ? letters : usualNames;
  const range = names === letters ? `a to ${letters.at(-1)}` : rangeOfNames();
  return moves.map((name, ply) => {
    if (names.includes(name)) return names.indexOf(name);
    throw new Error(`Move ${ply + 1} is “${name}”, but the ${noun}s are ${range}.`);
  });
}

/** They are all together or all apart, and may be in a link to an online solver. */
function columnsIn(text) {
  const linked = new URLSearchParams(text.match(/\?([^#]*)/)?.[1]).get("pos");
  const words = (linked ?? text).toLowerCase().split(SEPARATORS).filter(Boolean);
  return words.length === 1 ? [...words[0]] : words;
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
