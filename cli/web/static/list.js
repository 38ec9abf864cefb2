// The move list, and the buttons of the game and its variations.

import { byId, disc, element, setText } from "./dom.js";
import { branchOf } from "./lines.js";
import { formatMoves, nameOf } from "./notation.js";
import { COLOURS, replay } from "./rules.js";
import { currentLine, game, MAIN_LINE } from "./state.js";
import { commentOn, losingPly, moveInWords, plyInView, verdictAt } from "./verdicts.js";

const MARKS = { blunder: "??", slower: "?!", pending: "…", failed: "⚠", unproved: "⚠" };
const MOVES_IN_LABEL = 5;

/** Each takes the index of what was clicked: a ply, or a line. */
export function buildList(study, showLine) {
  onButtonClick(byId("list"), study);
  onButtonClick(byId("lines"), showLine);
  byId("losing").addEventListener("click", () => study(losingPly()));
}

function onButtonClick(parent, handle) {
  parent.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (button) handle(Number(button.value));
  });
}

export function drawList() {
  const line = currentLine();
  const losing = losingPly();
  for (const [ply, item] of resized(byId("list"), line.length, listItem).entries()) {
    const button = item.lastChild;
    const verdict = game.showsHints ? verdictAt(ply) : "";
    button.className = verdict;
    button.classList.toggle("ahead", ply >= game.at && ply !== plyInView());
    button.classList.toggle("losing", ply === losing);
    button.classList.toggle("trial", ply >= branchOf(game.current));
    button.title = game.showsHints ? commentOn(ply) : moveInWords(ply);
    button.setAttribute("aria-label", button.title);
    button.setAttribute("aria-current", ply === plyInView());
    setText(button.lastChild, nameOf(line[ply]) + (MARKS[verdict] ?? ""));
  }
  byId("losing").hidden = losing === null;
  if (losing !== null) setText(byId("losing"), `Move ${losing + 1} ${lossInWords(losing)}.`);
  drawLines();
}

/** What the line's losing move did. */
function lossInWords(ply) {
  const isOver = replay(currentLine(), game.board).over;
  const loser = COLOURS[ply % 2];
  return isOver ? `lost the game for ${loser}` : `left ${loser} with a lost game`;
}

function drawLines() {
  const count = game.lines.length > 1 ? game.lines.length : 0;
  for (const [index, button] of resized(byId("lines"), count, (value) => element("button", { value })).entries()) {
    button.setAttribute("aria-pressed", index === game.current);
    setText(button, index === MAIN_LINE ? "The game" : variationLabel(index));
  }
}

function variationLabel(index) {
  const ownMoves = game.lines[index].slice(branchOf(index));
  const more = ownMoves.length > MOVES_IN_LABEL ? "…" : "";
  return `From move ${branchOf(index) + 1}: ${formatMoves(ownMoves.slice(0, MOVES_IN_LABEL))}${more}`;
}

/** The children are kept, so that neither focus nor a click is lost to a redraw. */
function resized(parent, count, makeChild) {
  while (parent.children.length > count) parent.lastChild.remove();
  while (parent.children.length < count) parent.append(makeChild(parent.children.length));
  return [...parent.children];
}

function listItem(ply) {
  const button = element("button", { value: ply }, disc(COLOURS[ply % 2]), element("span"));
  return element("li", {}, element("span", { class: "number" }, `${ply + 1}.`), button);
}
