// Reading the server's answers. Any of them may be missing, or an error.

/** The value in an answer about the position at a ply, from red's side; or null. */
export function valueForRed(answer, ply) {
  if (typeof answer?.value !== "number") return null;
  const redMoves = ply % 2 === 0;
  return redMoves ? answer.value : -answer.value;
}

/** How the move made at a ply compares with the best: "blunder", "slower", or "" if it is best or not yet known. */
export function verdict(line, truths, ply) {
  const column = Number(line[ply]) - 1;
  const bestScore = truths[ply]?.score;
  const madeScore = truths[ply]?.move_scores?.[column];
  if (madeScore === bestScore) return "";
  const keptTheResult = Math.sign(madeScore) === Math.sign(bestScore);
  return keptTheResult ? "slower" : "blunder";
}
