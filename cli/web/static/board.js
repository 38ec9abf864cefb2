// The board, with each move's result and probabilities: above its column, or in its cell.

import { byId, capitalised, disc, element, setText } from "./dom.js";
import { beliefAt, truthAt } from "./hints.js";
import { nameOf } from "./notation.js";
import { COLOURS } from "./rules.js";
import { currentLine, game } from "./state.js";
import { bestActions, fallsShort, plyInView } from "./verdicts.js";

const MARKS_IN_WORDS = { played: ". The move that was played", better: ". A better move" };

function movesAreCells() {
  return game.board.row_names.length > 0;
}

/** A button for each move, which holds the cells that it fills, and calls `play` with its action. */
export function buildBoard(play) {
  const { width, height, move_cells: moveCells, column_names: columns, row_names: rows } = game.board;
  byId("table").style.setProperty("--width", width);
  byId("table").style.setProperty("--height", height);
  byId("table").classList.toggle("of-cells", movesAreCells());
  for (const [action, cells] of moveCells.entries()) {
    const holes = cells.map(() => element("span", { class: "cell" }));
    const button = element("button", { "data-column": action + 1, "data-move": nameOf(action) }, ...holes);
    if (movesAreCells()) button.append(element("span", { class: "in-cell hint" }));
    if (movesAreCells() && action % width === 0) button.dataset.row = rows[action / width];
    button.addEventListener("click", () => play(action));
    byId("board").append(button);
  }
  byId("numbers").append(...columns.map((name) => element("span", {}, name)));
  if (movesAreCells()) byId("moves").placeholder = "Paste cells, such as b2a1, or a link";
}

/** Move the focus by some buttons, round the ends. It starts in the middle. */
export function focusMove(step) {
  const buttons = [...byId("board").children];
  const current = buttons.indexOf(document.activeElement);
  const middle = Math.floor(buttons.length / 2);
  const next = current < 0 ? middle : (current + step) % buttons.length;
  buttons.at(next).focus();
}

export function drawBoard(position) {
  const board = byId("board");
  board.dataset.mover = COLOURS[position.mover];
  board.classList.toggle("won", position.winning.length > 0);
  for (const [action, button] of [...board.children].entries()) drawMove(button, action, position);
  drawKey();
  const hints = position.legal.map((_, action) => hintsOn(position, action));
  if (!movesAreCells()) {
    byId("columns").replaceChildren(...hints);
    return;
  }
  for (const [action, button] of [...board.children].entries()) {
    button.lastChild.replaceChildren(position.legal[action] ? hints[action] : "");
  }
}

/** It names the rows of the hints. */
function drawKey() {
  for (const [index, key] of [...byId("rows").querySelectorAll(".share")].entries()) {
    key.hidden = !game.watched[index];
    setText(key, `% by ${game.watched[index]}`);
    key.title = `The probability that ${game.watched[index]} gives each move`;
  }
  byId("unsolved").hidden = !truthAt(game.at)?.unproved_columns?.length && !truthAt(game.at)?.error;
}

function drawMove(button, action, position) {
  const cells = game.board.move_cells[action];
  const colours = cells.map((cell) => COLOURS[position.stones[cell]]);
  const mark = markOf(action);
  const place = `${capitalised(game.board.move_noun)} ${nameOf(action)}${movesAreCells() ? "" : ", from the bottom"}`;
  const stones = colours.filter(Boolean).join(", ") || "empty";
  button.setAttribute("aria-label", `${place}: ${stones}${MARKS_IN_WORDS[mark] ?? ""}`);
  button.setAttribute("aria-disabled", Boolean(game.thinking) || !position.legal[action]);
  button.dataset.mark = mark;
  for (const [index, cell] of cells.entries()) {
    const hole = button.children[index];
    setStone(hole, colours[index], movesAreCells() ? 0 : cells.length - index);
    hole.classList.toggle("next", cell === position.nextCells[action]);
    hole.classList.toggle("last", cell === position.last);
    hole.classList.toggle("winning", position.winning.includes(cell));
  }
}

/** Before a move that falls short: "played" for it, and "better" for the best ones. Otherwise "". */
function markOf(action) {
  if (plyInView() !== game.at || !fallsShort(game.at)) return "";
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
  const count = words.slice(kind.length);
  const name = element("b", {}, kind[0], element("span", { class: "rest" }, kind.slice(1)));
  result.append(name, movesAreCells() ? count.replace(" in", "") : count);
  result.classList.add(kind);
  result.classList.toggle("best", bestActions(truth).includes(action));
  return result;
}

function placeholder(position, truth, action) {
  if (position.over) return "";
  if (!position.legal[action]) return "full";
  return truth ? "–" : "…";
}

function chanceOf(position, action, agent, index) {
  const belief = beliefAt(agent, game.at);
  const chance = element("span", { class: index ? "chance other" : "chance" });
  if (belief?.illegal_column === action + 1) {
    chance.append("illegal");
    chance.classList.add("illegal");
  } else if (position.legal[action] && belief?.chances) {
    const percent = 100 * (belief.policy ?? belief.chances)[action];
    chance.append(`${Math.round(percent)}%`);
    chance.style.setProperty("--share", `${percent}%`);
    chance.title = `The probability that ${agent} gives ${nameOf(action)}`;
  }
  return chance;
}
