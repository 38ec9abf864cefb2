// Sets the page up from the server's description and the URL, and joins its controls to the actions.

import * as actions from "./actions.js";
import { keepAddress, readLines, readSettings, unknownAgent } from "./address.js";
import { ask } from "./api.js";
import { buildBoard } from "./board.js";
import { buildChart } from "./chart.js";
import { byId, element, setText } from "./dom.js";
import { buildGauges } from "./gauges.js";
import { focusBoard, listenToKeys } from "./keyboard.js";
import { buildList } from "./list.js";
import { buildMoveBox, explain, forgetEdit } from "./movebox.js";
import { parseMoves } from "./notation.js";
import { buildPlayers } from "./players.js";
import { game, MAIN_LINE } from "./state.js";

const NO_GAME = { lines: [[]], current: MAIN_LINE, at: 0, opening: 0 };

async function start() {
  const [info, { studies }] = await Promise.all([ask("info"), ask("studies")]);
  if (info.error) {
    setText(byId("problem"), info.error);
    return;
  }
  game.board = info;
  buildBoard(actions.playByHand);
  buildPlayers(actions.changeSide);
  buildGauges((watched) => actions.adjust({ watched }));
  buildChart((ply) => (ply > 0 ? study(ply - 1) : actions.goTo(0)));
  buildList(study, actions.showLine);
  buildMoveBox(load);
  buildStudies(studies ?? []);
  listenToButtons();
  listenToKeys();
  window.addEventListener("popstate", followAddress);

  const isBare = location.search === "";
  followAddress();
  if (isBare && studies?.length) openStudy(studies, 0);
}

/** With bad moves in the URL, the board is empty and the machines wait. */
function followAddress() {
  const asGiven = location.href;
  const { settings, notices } = readSettings(game.board.agents);
  setText(byId("notice"), notices.join(" "));
  byId("studies").value = "";
  try {
    const lines = readLines();
    actions.change({ ...settings, ...lines, held: lines.lines[MAIN_LINE].length > 0 });
    forgetEdit();
    if (notices.length > 0) keepAddress(asGiven);
  } catch (error) {
    actions.change({ ...settings, ...NO_GAME, held: true });
    explain(error.message);
    keepAddress(asGiven);
  }
}

/** On a phone, the list and the chart are far below the board. */
function study(ply) {
  actions.study(ply);
  byId("in-sight").scrollIntoView({ block: "nearest" });
}

function buildStudies(studies) {
  const menu = byId("studies");
  menu.parentElement.hidden = studies.length === 0;
  menu.append(...studies.map(({ title }, index) => element("option", { value: index }, title)));
  menu.addEventListener("change", () => openStudy(studies, Number(menu.value)));
}

/** Nobody plays on by itself, and the agent whose game it is has its beliefs shown. */
function openStudy(studies, index) {
  const { moves, at, opening, agent } = studies[index];
  const isServed = game.board.agents.some(({ name }) => name === agent);
  const watched = agent ? game.watched.with(0, isServed ? agent : "") : game.watched;
  const sides = game.sides.map((side) => ({ ...side, agent: "", temperature: 0 }));
  setText(byId("notice"), agent && !isServed ? unknownAgent(agent, "its beliefs are not shown") : "");
  byId("studies").value = index;
  actions.open(parseMoves(moves), at, { opening, sides, watched, remark: "" });
  forgetEdit();
}

function load(line, at) {
  byId("studies").value = "";
  actions.load(line, at);
}

function newGame() {
  byId("studies").value = "";
  actions.open([], 0);
  focusBoard(); // or Enter would start yet another
}

function listenToButtons() {
  const handlers = {
    undo: actions.undo,
    redo: actions.redo,
    new: newGame,
    step: actions.letMachineMove,
    pause: actions.pauseOrResume,
    "previous-mistake": () => actions.studyBlunder(-1),
    "next-mistake": () => actions.studyBlunder(1),
    "back-to-game": () => actions.showLine(MAIN_LINE),
    promote: actions.promoteVariation,
  };
  for (const [id, handle] of Object.entries(handlers)) {
    const button = byId(id);
    button.addEventListener("click", () => {
      handle();
      if (button.disabled || !button.checkVisibility()) focusBoard();
    });
  }
  byId("hints").addEventListener("change", () => actions.adjust({ showsHints: byId("hints").checked }));
}

start();
