// The page's state, and what changes it. `draw` shows the state; nothing else writes to the page's views.

import { forgetErrors, get, known, moveOf, truthOf, want } from "./api.js";
import { buildBoard, drawBoard, drawColumns, focusColumn } from "./board.js";
import { $, capital, element, setText } from "./dom.js";
import { drawChart, drawGauges, drawList } from "./panels.js";
import { buildPlayers, listAgents } from "./players.js";
import { COLOURS, replay } from "./rules.js";

const PAUSE = 450; // milliseconds, so that a machine's moves can be followed
const game = {
  line: "", // every move, undone ones too
  at: 0, // how many of them are on the board
  sides: [],
  held: false, // autoplay waits, as after loading a position or an error
  thinking: null, // the request for a machine's move
};
let info;

const moves = () => game.line.slice(0, game.at);
const sideToMove = () => game.sides[game.at % 2];

/** Every change of position or player comes through here, and cancels the move that was being thought about. */
function change(changes = {}) {
  game.thinking?.abort();
  Object.assign(game, { thinking: null }, changes);
  setText($("problem"), "");
  forgetErrors();
  if ("at" in changes) {
    setText($("paste-problem"), "");
    $("moves").value = moves();
  }
  const side = sideToMove();
  if (side.agent && side.autoplay && !game.held && game.at === game.line.length) think();
  writeUrl();
  draw();
}

function play(column) {
  const line = game.line[game.at] === String(column) && !game.sides.some(({ agent }) => agent) ? game.line : moves() + column;
  change({ line, at: game.at + 1, held: false });
}

function playByHand(column) {
  if (!game.thinking && replay(moves(), info).legal[column - 1]) play(column);
}

async function think() {
  if (replay(moves(), info).over) return;
  const { agent, temperature } = sideToMove();
  const request = (game.thinking = new AbortController());
  const pause = new Promise((done) => setTimeout(done, PAUSE));
  const answer = await get(moveOf(agent, moves(), temperature), request.signal).catch((error) => ({ error: error.message }));
  await pause;
  if (game.thinking !== request) return;
  if (answer.column) return play(answer.column);
  change({ held: true });
  setText($("problem"), answer.error ?? `${agent} chose an illegal move.`);
}

/** Against a machine, undo and redo stop only at the person's turns. */
function travel(step) {
  const alone = game.sides.filter(({ agent }) => !agent).length === 1;
  const stride = alone && game.sides[(game.at + 1) % 2].agent ? 2 : 1;
  change({ at: Math.max(0, Math.min(game.line.length, game.at + stride * step)) });
}

function load(text, undone = "") {
  const [made, ahead] = [text, undone].map((part) => part.replace(/[\s,]/g, ""));
  try {
    replay(made + ahead, info);
  } catch (error) {
    $("moves").value = text.slice(0, 200);
    return setText($("paste-problem"), error.message);
  }
  change({ line: made + ahead, at: made.length, held: made.length > 0 });
}

function writeUrl() {
  const [red, yellow] = game.sides.map(({ agent }) => agent || "person");
  const query = new URLSearchParams({ moves: moves(), red, yellow, beliefs: $("watched").value });
  if (game.at < game.line.length) query.set("undone", game.line.slice(game.at));
  if (!$("hints").checked) query.set("hints", "off");
  history.replaceState(null, "", `?${query}`);
}

function drawStatus(position) {
  const { agent } = sideToMove();
  const seat = position.winning.length ? 1 - position.mover : position.mover;
  const who = capital(COLOURS[seat]) + (game.sides[seat].agent ? ` (${game.sides[seat].agent})` : "");
  const drawn = position.over && !position.winning.length;
  const text = drawn ? "A draw" : `${who} ${position.over ? "wins" : game.thinking ? "is thinking…" : "to move"}`;
  if ($("status").textContent !== text) {
    $("status").replaceChildren(...(drawn ? [] : [element("i", { class: "disc", "data-colour": COLOURS[seat] })]), text);
  }
  $("step").hidden = position.over || !agent || game.thinking !== null;
  setText($("step"), `Let ${COLOURS[seat]} move`);
  $("undo").disabled = game.at === 0;
  $("redo").disabled = game.at === game.line.length;
}

function draw() {
  const position = replay(moves(), info);
  const hints = $("hints").checked;
  const prefixes = Array.from({ length: game.line.length + 1 }, (_, ply) => game.line.slice(0, ply));
  const truths = prefixes.map(truthOf);
  const beliefs = prefixes.slice(0, replay(game.line, info).over ? -1 : undefined).map((each) => moveOf($("watched").value, each));
  const order = [game.at, ...[...prefixes.keys()].reverse()];
  want(hints ? [...new Set(order.flatMap((ply) => [beliefs[ply] ?? [], truths[ply]].flat()))] : [], draw);

  const [truth, belief] = [known(truths[game.at]), known(beliefs[game.at])];
  document.body.classList.toggle("no-hints", !hints);
  drawStatus(position);
  drawBoard(moves(), position, !game.thinking);
  drawColumns(position, truth, belief);
  drawGauges(game.at, position.over, truth, belief);
  drawChart(game.line, game.at, truths.map(known), beliefs.map(known));
  drawList(game.line, game.at, truths.map(known), hints, (at) => change({ at }));
}

function onKey(event) {
  const key = event.key.toLowerCase();
  if (event.target.matches("#moves, select") || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (key === "z" || key === "y") travel(key === "y" || event.shiftKey ? 1 : -1);
    else return;
  } else if (/^[1-8]$/.test(key)) playByHand(Number(key));
  else if (key === "u" || key === "r") travel(key === "u" ? -1 : 1);
  else if (key === "h") $("hints").click();
  else if (/^arrow(left|right)$/.test(key) && !event.target.matches("[type=range]")) focusColumn(key === "arrowleft" ? -1 : 1);
  else return;
  event.preventDefault();
}

function start() {
  const query = new URLSearchParams(location.search);
  const names = info.agents.map(({ name }) => name);
  const networks = info.agents.filter(({ kind, name }) => kind === "network" && !name.includes("+"));
  const usual = (info.agents.find(({ kind }) => kind === "yours") ?? networks.at(-1))?.name ?? "mcts:200";
  const chosen = (key, otherwise) => (names.includes(query.get(key)) ? query.get(key) : otherwise);
  game.sides = COLOURS.map((colour, seat) => ({
    agent: chosen(colour, seat && query.get(colour) !== "person" ? usual : ""),
    autoplay: true,
  }));

  buildBoard(info, playByHand);
  listAgents($("watched"), info.agents);
  $("watched").value = chosen("beliefs", usual);
  $("hints").checked = query.get("hints") !== "off";
  buildPlayers(game.sides, info.agents, (side, isNew) => {
    if (isNew && side.agent) $("watched").value = side.agent;
    change({ held: false });
  });
  for (const id of ["watched", "hints"]) {
    $(id).addEventListener("change", () => {
      forgetErrors();
      writeUrl();
      draw();
    });
  }
  $("undo").addEventListener("click", () => travel(-1));
  $("redo").addEventListener("click", () => travel(1));
  $("new").addEventListener("click", () => load(""));
  $("step").addEventListener("click", () => {
    setText($("problem"), "");
    think();
    draw();
  });
  $("paste").addEventListener("submit", (event) => {
    event.preventDefault();
    load($("moves").value);
  });
  document.addEventListener("keydown", onKey);
  change({ held: true });
  load(query.get("moves") ?? "", query.get("undone") ?? "");
}

get("info").then(
  (answer) => {
    info = answer;
    start();
  },
  (error) => setText($("problem"), error.message),
);
