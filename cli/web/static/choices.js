// What there is to say of an agent's choice, from an answer of /api/move. Each gives "" if there is nothing.

import { listOf, nameOf } from "./notation.js";
import { agentNamed, game } from "./state.js";

const SAME_CHANCE = 1e-9;

export function illegalChoice({ agent, column, illegal_column: wanted }) {
  if (wanted === null) return "";
  const exists = wanted - 1 in game.board.move_names;
  const choice = exists ? `${nameOf(wanted - 1)}, which is full` : `action ${wanted - 1}, which does not exist`;
  if (column === null) return `${agent} chooses an illegal move: ${choice}.`;
  return `${agent}'s first choice is illegal: ${choice}. It plays a legal move instead.`;
}

/** It names no move, since it is shown with the hints off too. It has no full stop. */
export function chanceInMove({ agent, chances }) {
  const possible = chances.filter(Boolean);
  if (possible.length < 2) return "";
  const isTie = possible.every((chance) => Math.abs(chance - possible[0]) < SAME_CHANCE);
  return `${agent} ${isTie ? "breaks a tie" : "draws its move"} at random`;
}

export function playsByChance(agent) {
  return Boolean(agentNamed(agent)?.by_chance);
}

export function randomChoice({ agent, chances }) {
  const possible = [...chances.keys()].filter((action) => chances[action] > 0);
  if (possible.length < 2) return playsByChance(agent) ? `${agent} plays by chance, so its games differ.` : "";
  return `${chanceInMove({ agent, chances })}, between ${listOf(possible, "and")}.`;
}
