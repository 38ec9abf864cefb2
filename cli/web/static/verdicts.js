// How the moves of the current line compare with the best.

import { truthAt, valueForRed } from "./hints.js";
import { loadedPlies } from "./lines.js";
import { listOf, nameOf } from "./notation.js";
import { COLOURS } from "./rules.js";
import { currentLine, game, MAIN_LINE } from "./state.js";

/** For the move at a ply: "best", "slower" or "blunder"; or else "opening", "pending", "failed" or "unproved". */
export function verdictAt(ply) {
  if (ply < Math.min(game.record?.opening ?? 0, loadedPlies())) return "opening";
  const truth = truthAt(ply);
  if (!truth) return "pending";
  if (truth.error) return "failed";
  const score = truth.move_scores[currentLine()[ply]];
  if (score === null || truth.score === null) return "unproved";
  if (score === truth.score) return "best";
  return Math.sign(score) === Math.sign(truth.score) ? "slower" : "blunder";
}

/** Whether the line has a move at this ply that is shown to be worse than another. */
export function fallsShort(ply) {
  const isInLine = ply < currentLine().length;
  return isInLine && ["slower", "blunder"].includes(verdictAt(ply));
}

export function bestActions(truth) {
  return truth.best_columns.map((column) => column - 1);
}

/** That of the move which was picked; or else of a mistake that is marked on the board; or else of the last move. */
export function plyInView() {
  return game.studied ?? (fallsShort(game.at) ? game.at : game.at - 1);
}

/** The ply of the blunder before or after the one in view, for a `step` of -1 or 1; or undefined. */
export function nextBlunder(step) {
  const blunders = [...currentLine().keys()].filter((ply) => verdictAt(ply) === "blunder");
  if (step < 0) return blunders.findLast((ply) => ply < game.at);
  return blunders.find((ply) => ply >= game.at && ply !== plyInView());
}

/** The last blunder of the side that is lost at the end of the line. Null if none is known, or after a forfeit. */
export function losingPly() {
  const length = currentLine().length;
  const value = valueForRed(truthAt(length), length);
  if (!value || (game.record?.forfeit && game.current === MAIN_LINE)) return null;
  const loser = value > 0 ? 1 : 0;
  const losersPlies = [...currentLine().keys()].filter((ply) => ply % 2 === loser);
  const last = losersPlies.findLast((ply) => !["best", "slower"].includes(verdictAt(ply)));
  return last !== undefined && verdictAt(last) === "blunder" ? last : null;
}

export function moveInWords(ply) {
  return `Move ${ply + 1}: ${COLOURS[ply % 2]} played ${nameOf(currentLine()[ply])}`;
}

/** Sentences on the move made at a ply. */
export function commentOn(ply) {
  const action = currentLine()[ply];
  const played = moveInWords(ply);
  const truth = truthAt(ply);
  const verdict = verdictAt(ply);
  if (verdict === "opening") return `Move ${ply + 1}: ${nameOf(action)} was a random opening move.`;
  if (verdict === "pending") return `${played}. It is still being analysed.`;
  if (verdict === "failed") return `${played}. It was not analysed: ${truth.error}`;
  if (verdict === "unproved") return `${played}. Its result, or that of the best move, is out of reach.`;
  if (verdict === "best") return `${played}, a best move.`;
  const best = bestActions(truth);
  const results = truth.move_results;
  if (best.length === 0) return `${played}, a ${results[action]}. There was a better move, which is out of reach.`;
  return `${played}, a ${results[action]}. Better was ${listOf(best, "or")}, a ${results[best[0]]}.`;
}
