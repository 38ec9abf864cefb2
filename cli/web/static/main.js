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
import { game, MAIN_LINE, recordOf } from "./state.js";

const NO_GAME = { lines: [[]], current: MAIN_LINE, at: 0, record: null };

async function start() {
  const [info, { studies }] = await Promise.all([ask("info"), ask("studies")]);
  if (info.error) {
    setText(byId("problem"), info.error);
    return;
  }
  Object.assign(game, { board: info, studies: studies ?? [] });
  buildBoard(actions.playByHand);
  buildPlayers(actions.changeSide);
  buildGauges((watched) => actions.adjust({ watched }));
  buildChart((ply) => (ply > 0 ? study(ply - 1) : actions.goTo(0)));
  buildList(study, actions.showLine);
  buildMoveBox(load, follow);
  buildStudies();
  listenToButtons();
  listenToKeys();
  window.addEventListener("popstate", followAddress);

  if (location.search === "" && game.studies.length > 0) {
    Object.assign(game, readSettings().settings);
    openStudy(0);
  } else {
    followAddress();
  }
}

/** With bad moves in the URL, the board is empty and the machines wait. */
function followAddress() {
  const asGiven = location.href;
  const { settings, notices } = readSettings();
  setText(byId("notice"), notices.join(" "));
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

function buildStudies() {
  const menu = byId("studies");
  menu.parentElement.hidden = game.studies.length === 0;
  menu.append(...game.studies.map(({ title }, index) => element("option", { value: index }, title)));
  menu.addEventListener("change", () => openStudy(Number(menu.value)));
}

/** Nobody plays on by itself. The agent whose game it is has its beliefs shown, if it is served just as it played. */
function openStudy(index) {
  const { moves, at, opening, forfeit, agent } = game.studies[index];
  const served = agent && game.board.agents.find(({ argument }) => argument === agent);
  const watched = agent === null ? game.watched : game.watched.with(0, served?.name ?? "");
  const sides = game.sides.map((side) => ({ ...side, agent: "", temperature: 0 }));
  setText(byId("notice"), agent && !served ? unknownAgent(agent, "its beliefs are not shown") : "");
  actions.open(parseMoves(moves), at, recordOf({ opening, forfeit, study: index }), { sides, watched, remark: "" });
  forgetEdit();
}

function load(line, at) {
  actions.open(line, at, recordOf());
  byId("in-sight").scrollIntoView({ block: "nearest" });
}

/** A link to a board on any port. */
function follow(query) {
  history.pushState(null, "", query);
  followAddress();
}

function newGame() {
  actions.open([], 0, null);
  focusBoard(); // or Enter would start yet another
}

function listenToButtons() {
  const handlers = {
    undo: actions.undo,
    redo: actions.redo,
    new: newGame,
    swap: actions.swapSides,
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
