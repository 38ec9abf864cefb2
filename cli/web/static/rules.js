// The rules, so that a move shows at once. A position is its move string: columns from 1.

/** By seat: 0 is the first player, and 1 the second. */
export const COLOURS = ["red", "yellow"];
const COLUMN_NAMES = "12345678";
const WINNING_LENGTH = 4;
const DIRECTIONS = [[1, 0], [0, 1], [1, 1], [1, -1]];

/**
 * The position after some moves. Throws on an illegal one.
 *
 * - stacks: for each column, the seats of its stones from the bottom
 * - winning: the [column, row] of each stone in a winning line
 * - over: whether the game has ended
 * - legal: for each column, whether it can be played
 * - mover: the seat to move
 */
export function replay(moves, { width, height }) {
  const cells = width * height;
  const stacks = Array.from({ length: width }, () => []);
  let winning = [];
  for (const [ply, digit] of [...moves].entries()) {
    const move = `Move ${ply + 1}`;
    const column = COLUMN_NAMES.slice(0, width).indexOf(digit);
    if (column < 0) throw new Error(`${move} is “${digit}”, but the columns are 1 to ${width}.`);
    if (winning.length > 0 || ply === cells) throw new Error(`${move} follows the end of the game.`);
    const row = stacks[column].length;
    if (row === height) throw new Error(`${move} is in column ${digit}, which is full.`);
    stacks[column].push(ply % 2);
    winning = linesThrough(stacks, column, row);
  }
  const over = winning.length > 0 || moves.length === cells;
  const legal = stacks.map((stack) => !over && stack.length < height);
  return { stacks, winning, over, legal, mover: moves.length % 2 };
}

/** The cells of the winning lines that pass through a stone. */
function linesThrough(stacks, column, row) {
  return DIRECTIONS.flatMap(([across, up]) => {
    const ahead = runFrom(stacks, column, row, across, up);
    const behind = runFrom(stacks, column, row, -across, -up);
    const line = [[column, row], ...ahead, ...behind];
    return line.length >= WINNING_LENGTH ? line : [];
  });
}

/** The cells of the same colour that follow a stone in one direction. */
function runFrom(stacks, column, row, across, up) {
  const seat = stacks[column][row];
  const run = [];
  let x = column + across;
  let y = row + up;
  while (stacks[x]?.[y] === seat) {
    run.push([x, y]);
    x += across;
    y += up;
  }
  return run;
}
