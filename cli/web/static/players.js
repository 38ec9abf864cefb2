// The controls that choose who plays each side.

import { playsByChance } from "./choices.js";
import { byId, capitalised, element } from "./dom.js";
import { COLOURS } from "./rules.js";
import { agentNamed, game } from "./state.js";

/** By skill, from the lowest. */
export const TEMPERATURES = [8, 4, 2, 1.5, 1, 0.7, 0.5, 0.3, 0.2, 0.1, 0];
const GROUPS = { yours: "Your agents", network: "Packaged networks", "built-in": "Built-in opponents" };
const ORDINALS = ["first", "second"];

const controlsBySeat = [];

/** The first option, which is named `none`, has the value "". */
export function listAgents(select, none) {
  select.append(element("option", { value: "" }, none));
  for (const [kind, label] of Object.entries(GROUPS)) {
    const group = game.board.agents.filter((agent) => agent.kind === kind);
    const options = group.map(({ name }) => element("option", { value: name }, name));
    if (options.length > 0) select.append(element("optgroup", { label }, ...options));
  }
}

/** `changed` takes a seat, and what its controls now say. */
export function buildPlayers(changed) {
  for (const seat of COLOURS.keys()) {
    const controls = buildControls(seat);
    controls.card.addEventListener("input", () => changed(seat, readControls(controls)));
    controlsBySeat.push(controls);
    byId("swap").before(controls.card);
  }
}

export function drawPlayers() {
  for (const [seat, { agent, temperature, autoplay }] of game.sides.entries()) {
    const controls = controlsBySeat[seat];
    const words = skillInWords(agent, temperature);
    if (controls.select.value !== agent) controls.select.value = agent;
    controls.autoplay.checked = autoplay;
    controls.skill.value = TEMPERATURES.indexOf(temperature);
    controls.skill.disabled = !takesTemperature(agent);
    controls.skill.setAttribute("aria-valuetext", words);
    controls.card.querySelector(".machine").hidden = !agent;
    controls.card.querySelector(".skill .soft").textContent = words;
  }
}

function buildControls(seat) {
  const colour = COLOURS[seat];
  const card = byId("side").content.firstElementChild.cloneNode(true);
  card.querySelector(".disc").dataset.colour = colour;
  card.querySelector("b").append(`${capitalised(colour)} (${ORDINALS[seat]})`);

  const select = card.querySelector("select");
  select.id = colour;
  listAgents(select, "A person");

  const skill = card.querySelector("[type=range]");
  skill.id = `${colour}-skill`;
  skill.max = TEMPERATURES.length - 1;
  skill.setAttribute("aria-label", `Skill of ${colour}`);

  const autoplay = card.querySelector("[type=checkbox]");
  autoplay.id = `${colour}-autoplay`;
  autoplay.setAttribute("aria-label", `Autoplay ${colour}`);

  return { card, select, skill, autoplay };
}

function readControls({ select, skill, autoplay }) {
  const temperature = takesTemperature(select.value) ? TEMPERATURES[skill.value] : 0;
  return { agent: select.value, temperature, autoplay: autoplay.checked };
}

function takesTemperature(agent) {
  return agentNamed(agent)?.temperature;
}

function skillInWords(agent, temperature) {
  if (temperature > 0) return `temperature ${temperature}`;
  const hasItsOwn = agentNamed(agent)?.argument.includes("temperature=");
  if (hasItsOwn) return "the temperature that it was served with";
  const skill = takesTemperature(agent) ? "its best" : "fixed";
  return playsByChance(agent) ? `${skill}, and it plays by chance` : skill;
}
