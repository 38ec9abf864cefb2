// The box that shows the moves on the board, and takes others.

import { byId, setText } from "./dom.js";
import { formatMoves, parseMoves } from "./notation.js";
import { replay } from "./rules.js";
import { currentMoves, game } from "./state.js";

const QUERY_OF_A_BOARD = /\?(\S*&)?(board|moves)=\S*/;

let isEdited = false;
let shownMoves = null;

/** `load` takes the actions, and how many of them to put on the board. `follow` takes a link's query. */
export function buildMoveBox(load, follow) {
  const box = byId("moves");
  box.addEventListener("input", () => {
    isEdited = box.value !== "";
  });
  box.addEventListener("blur", (event) => {
    if (!byId("paste").contains(event.relatedTarget)) drawMoveBox();
  });
  byId("paste").addEventListener("submit", (event) => {
    event.preventDefault();
    try {
      const [query] = box.value.match(QUERY_OF_A_BOARD) ?? [];
      const { line, at } = query ? {} : read(box.value);
      isEdited = false;
      byId("board").focus({ preventScroll: true });
      explain("");
      if (query) follow(query);
      else load(line, at);
    } catch (error) {
      explain(error.message);
    }
  });
  // A person who turns to the game again has given up what they typed. A machine's move never takes it away.
  for (const id of ["board", "steps", "machine", "list", "lines"]) byId(id).addEventListener("click", forgetEdit);
}

export function forgetEdit() {
  isEdited = false;
  drawMoveBox();
}

/** Say what is wrong with some moves, until the position changes. */
export function explain(problem) {
  setText(byId("paste-problem"), problem);
}

export function drawMoveBox() {
  const isInUse = isEdited || byId("paste").contains(document.activeElement);
  if (isInUse) return;
  const moves = formatMoves(currentMoves());
  if (moves !== shownMoves) explain("");
  shownMoves = moves;
  byId("moves").value = moves;
}

/** `exploit` prints a game's losing move in brackets, as in 1121[3]14. The board then stops before it. */
function read(text) {
  const marked = text.trim().match(/^(\w*)\[(\w\d*)\](\w*)$/);
  const line = parseMoves(marked ? marked.slice(1).join("") : text);
  if (line.length === 0) throw new Error("There are no moves to load. New game clears the board.");
  replay(line, game.board);
  return { line, at: marked ? parseMoves(marked[1]).length : line.length };
}
