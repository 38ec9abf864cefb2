// The board, and the row of results and probabilities above it.

import { $, element } from "./dom.js";
import { COLOURS } from "./rules.js";

export function buildBoard({ width, height }, play) {
  $("table").style.setProperty("--width", width);
  $("table").style.setProperty("--height", height);
  for (let column = 0; column < width; column++) {
    const cells = Array.from({ length: height }, () => element("span", { class: "cell" }));
    const button = element("button", { "data-column": column + 1 }, ...cells);
    button.addEventListener("click", () => play(column + 1));
    $("board").append(button);
    $("numbers").append(element("span", {}, column + 1));
  }
}

export function focusColumn(step) {
  const buttons = [...$("board").children];
  const current = buttons.indexOf(document.activeElement);
  buttons.at(current < 0 ? buttons.length >> 1 : (current + step) % buttons.length).focus();
}

export function drawBoard(moves, position, playable) {
  $("board").dataset.mover = COLOURS[position.mover];
  $("board").classList.toggle("won", position.winning.length > 0);
  [...$("board").children].forEach((button, column) => {
    const stack = position.stacks[column];
    const stones = stack.map((player) => COLOURS[player]).join(", ") || "empty";
    button.setAttribute("aria-label", `Column ${column + 1}, from the bottom: ${stones}`);
    button.setAttribute("aria-disabled", !(playable && position.legal[column]));
    [...button.children].forEach((cell, row) => {
      const colour = COLOURS[stack[row]];
      if (cell.firstChild?.dataset.colour !== colour) {
        cell.replaceChildren(...(colour ? [element("i", { class: "disc", "data-colour": colour })] : []));
        cell.style.setProperty("--fall", button.children.length - row);
      }
      cell.classList.toggle("next", row === stack.length);
      cell.classList.toggle("last", row === stack.length - 1 && moves.at(-1) === String(column + 1));
      cell.classList.toggle("winning", position.winning.some(([x, y]) => x === column && y === row));
    });
  });
}

export function drawColumns(position, truth, belief) {
  const hints = position.legal.map((legal, column) => {
    const result = element("span", { class: "result" });
    const chance = element("span", { class: "chance" });
    const words = legal && truth?.move_results?.[column];
    if (words) {
      const [kind, ...rest] = words.split(" ");
      result.append(element("b", {}, kind), rest.length ? ` ${rest.join(" ")}` : "");
      result.classList.add(kind);
      result.classList.toggle("best", truth.best_columns.includes(column + 1));
    } else {
      result.append(position.over ? "" : !legal ? "full" : truth ? "?" : "…");
    }
    if (legal && belief?.probabilities) {
      chance.append(`${Math.round(100 * belief.probabilities[column])}%`);
      chance.style.setProperty("--share", `${100 * belief.probabilities[column]}%`);
      chance.title = `The probability that ${belief.agent} gives column ${column + 1}`;
    }
    return element("div", {}, result, chance);
  });
  $("columns").replaceChildren(...hints);
}
