// Sets the page up from the server's description and the URL, and joins its controls to the actions.

import { change, letMachineMove, load, playByHand, redo, refresh, undo } from "./actions.js";
import { ask } from "./api.js";
import { buildBoard } from "./board.js";
import { byId, setText } from "./dom.js";
import { onKey } from "./keyboard.js";
import { buildPlayers, listAgents } from "./players.js";
import { game } from "./state.js";
import { PERSON } from "./view.js";

const LAST_RESORT_AGENT = "mcts:200";

async function start() {
  const info = await ask("info");
  if (info.error) {
    setText(byId("problem"), info.error);
    return;
  }
  const query = new URLSearchParams(location.search);
  const chosen = chosenAgents(query, info.agents);
  game.size = { width: info.width, height: info.height };
  game.sides = [chosen.red, chosen.yellow].map((agent) => ({ agent, temperature: 0, autoplay: true }));

  buildBoard(game.size, playByHand);
  buildPlayers(game.sides, info.agents, onPlayerChange);
  listAgents(byId("watched"), info.agents);
  byId("watched").value = chosen.watched;
  byId("hints").checked = query.get("hints") !== "off";
  listen();

  change({ held: true }); // the empty board, which stays if the URL's moves are bad
  load(query.get("moves") ?? "", query.get("undone") ?? "");
}

/** The agents that the URL names, if the server has them. By default, a person plays red against the usual agent. */
function chosenAgents(query, agents) {
  const usual = usualAgent(agents);
  const named = (key) => agents.find(({ name }) => name === query.get(key))?.name;
  const yellowOtherwise = query.get("yellow") === PERSON ? "" : usual;
  return {
    red: named("red") ?? "",
    yellow: named("yellow") ?? yellowOtherwise,
    watched: named("beliefs") ?? usual,
  };
}

/** The user's first agent; or else the strongest packaged network that does not search. */
function usualAgent(agents) {
  const yours = agents.find(({ kind }) => kind === "yours");
  const networks = agents.filter(({ kind, name }) => kind === "network" && !name.includes("+"));
  const agent = yours ?? networks.at(-1);
  return agent?.name ?? LAST_RESORT_AGENT;
}

function onPlayerChange(side, hasNewAgent) {
  if (hasNewAgent && side.agent) byId("watched").value = side.agent;
  change({ held: false });
}

function listen() {
  byId("watched").addEventListener("change", refresh);
  byId("hints").addEventListener("change", refresh);
  byId("undo").addEventListener("click", undo);
  byId("redo").addEventListener("click", redo);
  byId("new").addEventListener("click", () => load(""));
  byId("step").addEventListener("click", letMachineMove);
  byId("paste").addEventListener("submit", (event) => {
    event.preventDefault();
    load(byId("moves").value);
  });
  document.addEventListener("keydown", onKey);
}

start();
