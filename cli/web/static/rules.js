// The rules, so that a move shows at once. A position is the list of the actions that lead to it.

/** By seat: 0 is the first player, and 1 the second. */
export const COLOURS = ["red", "yellow"];
const DIRECTIONS = [[1, 0], [0, 1], [1, 1], [1, -1]];

/**
 * The position after some moves, on a board as /api/info describes it. Throws on an illegal one.
 *
 * - stones: for each cell, the seat of its stone, if it has one
 * - nextCells: for each action, the cell that it would fill, if there is one
 * - last: the cell of the last stone
 * - winning: the cells of the winning lines
 * - over: whether the game has ended
 * - legal: for each action, whether it can be played
 * - mover: the seat to move
 */
export function replay(actions, board) {
  const stones = Array.from({ length: board.width * board.height });
  const nextCell = (action) => board.move_cells[action].find((cell) => stones[cell] === undefined);
  let winning = [];
  let last;
  for (const [ply, action] of actions.entries()) {
    const move = `Move ${ply + 1}`;
    if (winning.length > 0 || ply === stones.length) throw new Error(`${move} follows the end of the game.`);
    last = nextCell(action);
    if (last === undefined) {
      throw new Error(`${move} is in ${board.move_noun} ${board.move_names[action]}, which is full.`);
    }
    stones[last] = ply % 2;
    winning = linesThrough(last, stones, board);
  }
  const over = winning.length > 0 || actions.length === stones.length;
  const nextCells = board.move_cells.map((_, action) => nextCell(action));
  const legal = nextCells.map((cell) => !over && cell !== undefined);
  return { stones, nextCells, last, winning, over, legal, mover: actions.length % 2 };
}

/** The cells of the winning lines that pass through a stone. */
function linesThrough(cell, stones, board) {
  return DIRECTIONS.flatMap(([across, down]) => {
    const ahead = runFrom(cell, across, down, stones, board.width);
    const behind = runFrom(cell, -across, -down, stones, board.width);
    const line = [cell, ...ahead, ...behind];
    return line.length >= board.line ? line : [];
  });
}

/** The cells of the same colour that follow a stone in one direction. */
function runFrom(cell, across, down, stones, width) {
  const run = [];
  let column = (cell % width) + across;
  let next = cell + across + down * width;
  while (column >= 0 && column < width && stones[next] === stones[cell]) {
    run.push(next);
    column += across;
    next += across + down * width;
  }
  return run;
}
