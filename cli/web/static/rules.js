// The rules, so that a move shows at once. A position is its move string: columns from 1.

export const COLOURS = ["red", "yellow"];
const DIRECTIONS = [[1, 0], [0, 1], [1, 1], [1, -1]];

/** The stones of each column from the bottom (0 or 1), and how the game stands. Throws on an illegal move. */
export function replay(moves, { width, height }) {
  const stacks = Array.from({ length: width }, () => []);
  let winning = [];
  [...moves].forEach((digit, ply) => {
    const column = "12345678".slice(0, width).indexOf(digit);
    if (column < 0) throw new Error(`Move ${ply + 1} is “${digit}”, but the columns are 1 to ${width}.`);
    if (winning.length || ply === width * height) throw new Error(`Move ${ply + 1} follows the end of the game.`);
    if (stacks[column].length === height) throw new Error(`Move ${ply + 1} is in column ${digit}, which is full.`);
    winning = linesThrough(stacks, column, stacks[column].push(ply % 2) - 1);
  });
  const over = winning.length > 0 || moves.length === width * height;
  const legal = stacks.map((stack) => !over && stack.length < height);
  return { stacks, winning, over, legal, mover: moves.length % 2 };
}

function linesThrough(stacks, column, row) {
  return DIRECTIONS.flatMap(([across, up]) => {
    const line = [[column, row]];
    for (const sign of [1, -1]) {
      let [x, y] = [column + sign * across, row + sign * up];
      for (; stacks[x]?.[y] === stacks[column][row]; x += sign * across, y += sign * up) line.push([x, y]);
    }
    return line.length >= 4 ? line : [];
  });
}
