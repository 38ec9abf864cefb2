// The board, and the row of results and probabilities above it.

import { byId, disc, element } from "./dom.js";
import { beliefAt, truthAt } from "./hints.js";
import { nameOf } from "./notation.js";
import { COLOURS } from "./rules.js";
import { currentLine, currentMoves, game } from "./state.js";
import { bestActions, fallsShort } from "./verdicts.js";

const MARKS_IN_WORDS = { played: ". The move that was played", better: ". A better move" };

/** A button for each column, which calls `play` with its action. */
export function buildBoard(play) {
  const { width, height } = game.board;
  byId("table").style.setProperty("--width", width);
  byId("table").style.setProperty("--height", height);
  for (let action = 0; action < width; action++) {
    const cells = Array.from({ length: height }, () => element("span", { class: "cell" }));
    const button = element("button", { "data-column": action + 1 }, ...cells);
    button.addEventListener("click", () => play(action));
    byId("board").append(button);
    byId("numbers").append(element("span", {}, nameOf(action)));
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

export function drawBoard(position) {
  const board = byId("board");
  const lastColumn = currentMoves().at(-1);
  board.dataset.mover = COLOURS[position.mover];
  board.classList.toggle("won", position.winning.length > 0);
  for (const [column, button] of [...board.children].entries()) {
    const colours = position.stacks[column].map((seat) => COLOURS[seat]);
    const mark = markOf(column);
    const stones = `Column ${nameOf(column)}, from the bottom: ${colours.join(", ") || "empty"}`;
    button.setAttribute("aria-label", stones + (MARKS_IN_WORDS[mark] ?? ""));
    button.setAttribute("aria-disabled", Boolean(game.thinking) || !position.legal[column]);
    button.dataset.mark = mark;
    for (const [row, cell] of [...button.children].entries()) {
      setStone(cell, colours[row], button.children.length - row);
      cell.classList.toggle("next", row === colours.length);
      cell.classList.toggle("last", column === lastColumn && row === colours.length - 1);
      cell.classList.toggle("winning", position.winning.some(([x, y]) => x === column && y === row));
    }
  }
  byId("columns").replaceChildren(...position.legal.map((_, action) => hintsOn(position, action)));
}

/** Before a move that falls short: "played" for it, and "better" for the best ones. Otherwise "". */
function markOf(action) {
  if (!fallsShort(game.at)) return "";
  if (action === currentLine()[game.at]) return "played";
  return bestActions(truthAt(game.at)).includes(action) ? "better" : "";
}

/** A new disc falls into place, so one that is there already is left alone. */
function setStone(cell, colour, rowsToFall) {
  if (cell.firstChild?.dataset.colour === colour) return;
  cell.replaceChildren();
  if (colour) cell.append(disc(colour));
  cell.style.setProperty("--fall", rowsToFall);
}

function hintsOn(position, action) {
  const chances = game.watched.map((agent, index) => agent && chanceOf(position, action, agent, index));
  return element("div", {}, resultOf(position, action), ...chances);
}

function resultOf(position, action) {
  const truth = truthAt(game.at);
  const result = element("span", { class: "result" });
  const words = position.legal[action] && truth?.move_results?.[action];
  if (!words) {
    result.append(placeholder(position, truth, action));
    return result;
  }
  const [kind] = words.split(" "); // win, draw or loss
  result.append(element("b", {}, kind), words.slice(kind.length));
  result.classList.add(kind);
  result.classList.toggle("best", bestActions(truth).includes(action));
  return result;
}

function placeholder(position, truth, action) {
  if (position.over) return "";
  if (!position.legal[action]) return "full";
  return truth ? "?" : "…";
}

function chanceOf(position, action, agent, index) {
  const belief = beliefAt(agent, game.at);
  const chance = element("span", { class: index ? "chance other" : "chance" });
  if (belief?.illegal_column === action + 1) {
    chance.append("illegal");
    chance.classList.add("illegal");
  } else if (position.legal[action] && belief?.probabilities) {
    const percent = 100 * belief.probabilities[action];
    chance.append(`${Math.round(percent)}%`);
    chance.style.setProperty("--share", `${percent}%`);
    chance.title = `The probability that ${agent} gives ${nameOf(action)}`;
  }
  return chance;
}
