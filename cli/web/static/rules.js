// The rules, so that a move shows at once. A position is the list of the actions that lead to it.

/** By seat: 0 is the first player, and 1 the second. */
export const COLOURS = ["red", "yellow"];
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
export function replay(actions, { width, height }) {
  const cells = width * height;
  const stacks = Array.from({ length: width }, () => []);
  let winning = [];
  for (const [ply, column] of actions.entries()) {
    const move = `Move ${ply + 1}`;
    if (winning.length > 0 || ply === cells) throw new Error(`${move} follows the end of the game.`);
    const row = stacks[column].length;
    if (row === height) throw new Error(`${move} is in column ${column + 1}, which is full.`);
    stacks[column].push(ply % 2);
    winning = linesThrough(stacks, column, row);
  }
  const over = winning.length > 0 || actions.length === cells;
  const legal = stacks.map((stack) => !over && stack.length < height);
  return { stacks, winning, over, legal, mover: actions.length % 2 };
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
