// The keyboard's shortcuts, and where the focus goes so that they work.

import { adjust, playByHand, redo, studyBlunder, undo } from "./actions.js";
import { focusColumn } from "./board.js";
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

/** Whether the keys are choosing in a closed menu, which changes with each press. */
let isChoosingByKey = false;

export function listenToKeys() {
  document.addEventListener("keydown", onKey);
  document.addEventListener("keyup", () => {
    isChoosingByKey = false;
  });
  document.addEventListener("change", (event) => {
    if (event.target.matches("select") && !isChoosingByKey) focusBoard();
  });
}

/** The board as a whole, where Enter does nothing. */
export function focusBoard() {
  byId("board").focus({ preventScroll: true });
}

function onKey(event) {
  if (event.target.matches("#moves") || event.altKey) return;
  const key = event.key.toLowerCase();
  const action = event.ctrlKey || event.metaKey ? controlAction(key, event) : plainAction(key, event);
  isChoosingByKey = !action && event.target.matches("select") && ![" ", "enter", "tab"].includes(key);
  if (action) {
    action();
    forgetEdit();
    event.preventDefault();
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
  if (move >= 0) return () => playByHand(move);
  if (Object.hasOwn(LETTERS, key)) return event.target.matches("select") ? null : LETTERS[key];
  if (event.target.matches("[type=range]")) return null;
  if (key === "arrowleft") return () => focusColumn(-1);
  if (key === "arrowright") return () => focusColumn(1);
  return null;
}
