// The keyboard's shortcuts, and where the focus goes so that they work.

import { adjust, change, playByHand, redo, studyBlunder, undo } from "./actions.js";
import { focusMove } from "./board.js";
import { byId } from "./dom.js";
import { forgetEdit } from "./movebox.js";
import { game } from "./state.js";

const LETTERS = {
  u: undo,
  r: redo,
  p: () => studyBlunder(-1),
  n: () => studyBlunder(1),
  h: () => adjust({ showsHints: !game.showsHints }),
};

const TYPING_MILLISECONDS = 1000; // for so long after a letter, a digit is part of the name that a menu looks for

let isChoosingByKey = false;
let typedInMenuAt = -Infinity;

export function listenToKeys() {
  document.addEventListener("keydown", onKey);
  document.addEventListener("keyup", () => {
    isChoosingByKey = false;
  });
  document.addEventListener("change", (event) => {
    if (event.target.matches("select") && !isChoosingByKey) focusBoard();
  });
  document.addEventListener("focusout", () => {
    if (game.isChoosing) change({ isChoosing: false });
  });
}

/** The board as a whole, where Enter does nothing. */
export function focusBoard() {
  byId("board").focus({ preventScroll: true });
}

function onKey(event) {
  if (event.target.matches("#moves") || event.altKey) return;
  const key = event.key.toLowerCase();
  const isInMenu = event.target.matches("select");
  const action = event.ctrlKey || event.metaKey ? controlAction(key, event) : plainAction(key, event);
  if (action) {
    if (isInMenu) focusBoard();
    action();
    forgetEdit();
    event.preventDefault();
  } else if (isInMenu && ![" ", "enter", "tab", "shift"].includes(key)) {
    isChoosingByKey = true;
    game.isChoosing = true;
    if (key.length === 1) typedInMenuAt = event.timeStamp;
  }
}

function controlAction(key, event) {
  if (key === "y") return redo;
  if (key === "z") return event.shiftKey ? redo : undo;
  return null;
}

/** A menu keeps the letters, and up and down. A slider keeps the arrows. */
function plainAction(key, event) {
  const move = game.board.move_names.indexOf(key);
  const isTypingName = event.target.matches("select") && event.timeStamp < typedInMenuAt + TYPING_MILLISECONDS;
  if (move >= 0 && !isTypingName) return () => playByHand(move);
  if (Object.hasOwn(LETTERS, key)) return event.target.matches("select") ? null : LETTERS[key];
  if (event.target.matches("[type=range]")) return null;
  if (key === "arrowleft") return () => focusMove(-1);
  if (key === "arrowright") return () => focusMove(1);
  if (!event.target.closest(".of-cells #board")) return null;
  if (key === "arrowup") return () => focusMove(-game.board.width);
  if (key === "arrowdown") return () => focusMove(game.board.width);
  return null;
}
