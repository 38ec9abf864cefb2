// The state in the page's URL. docs/playing.md lists its parameters.

import { formatMoves, parseMoves } from "./notation.js";
import { TEMPERATURES } from "./players.js";
import { COLOURS, replay } from "./rules.js";
import { agentNamed, currentMoves, game, MAIN_LINE, recordOf, undoneMoves } from "./state.js";

/** What the URL calls a side that has no agent, and no agent to watch. */
const PERSON = "person";
const NOBODY = "none";
const LONGEST_ECHO = 200; // characters
const MOST_VARIATIONS = 50; // the server refuses a longer URL

/** After a URL that could not be followed in full: the query for what is shown instead. */
let keptQuery = null;

/** Leave the URL as it is until the state changes, and in the history after that: another server may follow it. */
export function keepAddress(asGiven) {
  keptQuery = location.search;
  history.replaceState(null, "", asGiven);
}

/** With `isNewEntry`, the browser's Back returns to what was there. */
export function writeAddress(isNewEntry) {
  const query = new URLSearchParams({ moves: formatMoves(currentMoves()) });
  const add = (key, value) => value && query.set(key, value);
  for (const [seat, side] of game.sides.entries()) {
    add(COLOURS[seat], side.agent || PERSON);
    add(`${COLOURS[seat]}_temperature`, side.temperature);
    add(`${COLOURS[seat]}_autoplay`, !side.autoplay && "off");
  }
  add("beliefs", game.watched[0] || NOBODY);
  add("compare", game.watched[1]);
  add("undone", formatMoves(undoneMoves()));
  add("game", game.current !== MAIN_LINE && formatMoves(game.lines[MAIN_LINE]));
  const variations = game.lines.filter((_, index) => index !== MAIN_LINE && index !== game.current);
  add("variations", variations.slice(-MOST_VARIATIONS).map(formatMoves).join("-"));
  add("loaded", game.record && "1");
  add("opening", game.record?.opening);
  add("forfeit", game.record?.forfeit && "1");
  add("study", game.record && game.record.study !== null && game.record.study + 1);
  add("hints", !game.showsHints && "off");
  add("board", game.board.name);
  if (keptQuery === `?${query}`) return;
  if ((isNewEntry && location.search !== "" && location.search !== `?${query}`) || keptQuery !== null) {
    history.pushState(null, "", `?${query}`);
  } else {
    history.replaceState(null, "", `?${query}`);
  }
  keptQuery = null;
}

/** The settings that the URL asks for, and a notice for each that cannot be had. */
export function readSettings() {
  keptQuery = null;
  const query = new URLSearchParams(location.search);
  const notices = [];
  const usual = game.board.usual_agent;

  function agentAt(key, otherwise, instead) {
    const name = query.get(key) ?? otherwise;
    const served = agentNamed(name) ?? game.board.agents.find(({ argument }) => argument === name);
    if (served) return served.name;
    if (!["", PERSON, NOBODY].includes(name)) notices.push(unknownAgent(name, instead));
    return "";
  }

  function sideOf(colour, otherwise) {
    const agent = agentAt(colour, otherwise, `a person plays ${colour}`);
    const asked = query.get(`${colour}_temperature`) ?? "0";
    const offered = agentNamed(agent)?.temperature ? TEMPERATURES : [0];
    const temperature = offered.find((each) => each === Number(asked));
    if (agent && temperature === undefined) {
      notices.push(`${agent} has no temperature “${asked}” here, so it plays its best.`);
    }
    return { agent, temperature: temperature ?? 0, autoplay: query.get(`${colour}_autoplay`) !== "off" };
  }

  const unshown = "its beliefs are not shown";
  const settings = {
    sides: [sideOf("red", PERSON), sideOf("yellow", usual)],
    watched: [agentAt("beliefs", usual, unshown), agentAt("compare", NOBODY, unshown)],
    showsHints: query.get("hints") !== "off",
  };
  return { settings, notices };
}

/** The lines in the URL, and the place in them. Throws if they are not games on this board. */
export function readLines() {
  const query = new URLSearchParams(location.search);
  const board = query.get("board") ?? game.board.name;
  if (board !== game.board.name) {
    throw new Error(`This link is for the board ${board}, not ${game.board.name}. Serve it with that --board.`);
  }
  const moves = query.get("moves") ?? "";
  const variations = (query.get("variations") ?? "").split("-").filter(Boolean);
  const shown = moves + (query.get("undone") ?? "");
  const texts = query.has("game") ? [query.get("game"), ...variations, shown] : [shown, ...variations];
  const lines = texts.map(legalLine);
  const current = query.has("game") ? lines.length - 1 : MAIN_LINE;
  return { lines, current, at: parseMoves(moves).length, record: readRecord(query, lines[MAIN_LINE]) };
}

/** Another server may have another study under the same number. */
function readRecord(query, line) {
  if (!["loaded", "opening", "forfeit", "study"].some((key) => query.has(key))) return null;
  const study = Number(query.get("study")) - 1;
  return recordOf({
    opening: Number.parseInt(query.get("opening")) || 0,
    forfeit: query.has("forfeit"),
    study: game.studies[study]?.moves === formatMoves(line) ? study : null,
  });
}

function legalLine(text) {
  try {
    const line = parseMoves(text);
    replay(line, game.board);
    return line;
  } catch (error) {
    throw new Error(`The link has the moves “${text.slice(0, LONGEST_ECHO)}”. ${error.message}`);
  }
}

export function unknownAgent(name, instead) {
  return `This server has no agent “${name}”, so ${instead}. Name it after c4oracle serve.`;
}
