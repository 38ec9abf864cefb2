// The board, and the row of results and probabilities above it.

import { byId, disc, element } from "./dom.js";
import { COLOURS } from "./rules.js";

/** A button for each column, which calls `play` with its number from 1. */
export function buildBoard({ width, height }, play) {
  byId("table").style.setProperty("--width", width);
  byId("table").style.setProperty("--height", height);
  for (let number = 1; number <= width; number++) {
    const cells = Array.from({ length: height }, () => element("span", { class: "cell" }));
    const button = element("button", { "data-column": number }, ...cells);
    button.addEventListener("click", () => play(number));
    byId("board").append(button);
    byId("numbers").append(element("span", {}, number));
  }
}

/** Move the focus a step left or right, round the ends. It starts in the middle. */
export function focusColumn(step) {
  const buttons = [...byId("board").children];
  const current = buttons.indexOf(document.activeElement);
  const middle = Math.floor(buttons.length / 2);
  const next = current < 0 ? middle : (current + step) % buttons.length;
  buttons.at(next).focus();
}

export function drawBoard(moves, position, isPlayable) {
  const board = byId("board");
  const lastColumn = Number(moves.at(-1)) - 1;
  board.dataset.mover = COLOURS[position.mover];
  board.classList.toggle("won", position.winning.length > 0);
  for (const [column, button] of [...board.children].entries()) {
    const colours = position.stacks[column].map((seat) => COLOURS[seat]);
    const canPlay = isPlayable && position.legal[column];
    button.setAttribute("aria-label", `Column ${column + 1}, from the bottom: ${colours.join(", ") || "empty"}`);
    button.setAttribute("aria-disabled", !canPlay);
    for (const [row, cell] of [...button.children].entries()) {
      setStone(cell, colours[row], button.children.length - row);
      cell.classList.toggle("next", row === colours.length);
      cell.classList.toggle("last", column === lastColumn && row === colours.length - 1);
      cell.classList.toggle("winning", position.winning.some(([x, y]) => x === column && y === row));
    }
  }
}

/** A new disc falls into place, so one that is there already is left alone. */
function setStone(cell, colour, rowsToFall) {
  if (cell.firstChild?.dataset.colour === colour) return;
  cell.replaceChildren();
  if (colour) cell.append(disc(colour));
  cell.style.setProperty("--fall", rowsToFall);
}

export function drawColumns(position, truth, belief) {
  const hints = position.legal.map((isLegal, column) =>
    element("div", {}, resultOf(position, truth, column), chanceOf(isLegal, belief, column)),
  );
  byId("columns").replaceChildren(...hints);
}

function resultOf(position, truth, column) {
  const result = element("span", { class: "result" });
  const words = position.legal[column] && truth?.move_results?.[column];
  if (!words) {
    result.append(placeholder(position, truth, column));
    return result;
  }
  const [kind] = words.split(" "); // win, draw or loss
  result.append(element("b", {}, kind), words.slice(kind.length));
  result.classList.add(kind);
  result.classList.toggle("best", truth.best_columns.includes(column + 1));
  return result;
}

function placeholder(position, truth, column) {
  if (position.over) return "";
  if (!position.legal[column]) return "full";
  return truth ? "?" : "…";
}

function chanceOf(isLegal, belief, column) {
  const chance = element("span", { class: "chance" });
  if (isLegal && belief?.probabilities) {
    const percent = 100 * belief.probabilities[column];
    chance.append(`${Math.round(percent)}%`);
    chance.style.setProperty("--share", `${percent}%`);
    chance.title = `The probability that ${belief.agent} gives column ${column + 1}`;
  }
  return chance;
}
