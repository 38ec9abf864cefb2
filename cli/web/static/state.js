// The page's state. actions.js changes it, and view.js shows it.

import { replay } from "./rules.js";

/** The index of the game itself among the lines. */
export const MAIN_LINE = 0;

export const game = {
  board: null, // what /api/info says of it
  studies: [], // and /api/studies
  lines: [[]], // the game's actions, and then those of each variation, all from the start
  current: MAIN_LINE, // the line that is shown
  at: 0, // how many of its moves are on the board
  studied: null, // the ply of the move that was picked to look at
  record: null, // for a game that was loaded, whose moves never change: see `recordOf`
  sides: [], // by seat: its agent ("" for a person), temperature and autoplay
  watched: ["", ""], // the agents whose beliefs are shown
  showsHints: true,
  held: false, // autoplay waits, as after loading a position, looking back or an error
  paused: false, // two machines wait for Resume
  isChoosing: false, // the keys are going through a menu, which changes with each press
  thinking: null, // the AbortController of the request for a machine's move
  author: null, // if the last change was a move: the agent that made it, or "" for a person
  remark: "", // on the last change
  problem: "", // why a machine did not move
};

/**
 * What is known of a loaded game.
 *
 * - opening: how many of its first moves nobody chose
 * - forfeit: whether the player to move at its end lost by forfeit
 * - study: its index in `studies`, or null
 */
export function recordOf({ opening = 0, forfeit = false, study = null } = {}) {
  return { opening, forfeit, study };
}

/** What /api/info says of the agent with this name. */
export function agentNamed(name) {
  return game.board.agents.find((agent) => agent.name === name);
}

export function currentStudy() {
  return game.studies[game.record?.study];
}

export function currentLine() {
  return game.lines[game.current];
}

/** The moves on the board. */
export function currentMoves() {
  return currentLine().slice(0, game.at);
}

export function undoneMoves() {
  return currentLine().slice(game.at);
}

export function currentPosition() {
  const position = replay(currentMoves(), game.board);
  const isAtTheEnd = game.current === MAIN_LINE && game.at === currentLine().length;
  return { ...position, forfeited: Boolean(game.record?.forfeit) && isAtTheEnd && !position.over };
}

export function sideToMove() {
  return game.sides[game.at % 2];
}

export function playsItself() {
  return game.sides.every((side) => side.agent && side.autoplay);
}
