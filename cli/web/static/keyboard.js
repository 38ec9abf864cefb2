// The keyboard's shortcuts.

import { playByHand, redo, undo } from "./actions.js";
import { focusColumn } from "./board.js";
import { byId } from "./dom.js";

export function onKey(event) {
  const isTyping = event.target.matches("#moves, select");
  if (isTyping || event.altKey) return;
  const key = event.key.toLowerCase();
  const action = event.ctrlKey || event.metaKey ? controlAction(key, event) : plainAction(key, event);
  if (action) {
    action();
    event.preventDefault();
  }
}

function controlAction(key, event) {
  if (key === "y") return redo;
  if (key === "z") return event.shiftKey ? redo : undo;
  return null;
}

function plainAction(key, event) {
  if (/^[1-8]$/.test(key)) return () => playByHand(Number(key));
  if (key === "u") return undo;
  if (key === "r") return redo;
  if (key === "h") return () => byId("hints").click();
  if (event.target.matches("[type=range]")) return null; // a slider keeps the arrow keys
  if (key === "arrowleft") return () => focusColumn(-1);
  if (key === "arrowright") return () => focusColumn(1);
  return null;
}
