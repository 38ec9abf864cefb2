// What there is to say of an agent's choice, from an answer of /api/move. Each gives "" if there is nothing.

import { listOf, nameOf } from "./notation.js";
import { game } from "./state.js";

const SAME_CHANCE = 1e-9;

export function illegalChoice({ agent, column, illegal_column: wanted }) {
  if (wanted === null) return "";
  const exists = wanted - 1 in game.board.move_names;
  const choice = exists ? `${nameOf(wanted - 1)}, which is full` : `action ${wanted - 1}, which does not exist`;
  if (column === null) return `${agent} chooses an illegal move: ${choice}.`;
  return `${agent}'s first choice is illegal: ${choice}. It plays a legal move instead.`;
}

export function randomChoice({ agent, chances }) {
  const possible = [...chances.keys()].filter((action) => chances[action] > 0);
  if (possible.length < 2) return "";
  const isTie = possible.every((action) => Math.abs(chances[action] - chances[possible[0]]) < SAME_CHANCE);
  if (!isTie) return `${agent} draws its move at random.`;
  return `${agent} breaks a tie at random, between ${listOf(possible, "and")}.`;
}
