// The controls that choose who plays each side.

import { byId, capitalised, element } from "./dom.js";
import { COLOURS } from "./rules.js";

/** By skill, from the lowest. */
const TEMPERATURES = [8, 4, 2, 1.5, 1, 0.7, 0.5, 0.3, 0.2, 0.1, 0];
const GROUPS = { yours: "Your agents", network: "Packaged networks", "built-in": "Built-in opponents" };
const ORDINALS = ["first", "second"];

export function listAgents(select, agents) {
  for (const [kind, label] of Object.entries(GROUPS)) {
    const group = agents.filter((agent) => agent.kind === kind);
    const options = group.map(({ name }) => element("option", { value: name }, name));
    if (options.length > 0) select.append(element("optgroup", { label }, ...options));
  }
}

/** Each control writes to its side in `sides`, then calls `changed` with that side, and whether it has a new agent. */
export function buildPlayers(sides, agents, changed) {
  for (const [seat, side] of sides.entries()) {
    const controls = buildControls(side, seat, agents);
    readControls(controls, side, agents);
    controls.card.addEventListener("input", (event) => {
      readControls(controls, side, agents);
      changed(side, event.target === controls.select);
    });
    byId("sides").append(controls.card);
  }
}

function buildControls(side, seat, agents) {
  const colour = COLOURS[seat];
  const card = byId("side").content.firstElementChild.cloneNode(true);
  card.querySelector(".disc").dataset.colour = colour;
  card.querySelector("b").append(`${capitalised(colour)} (${ORDINALS[seat]})`);

  const select = card.querySelector("select");
  select.id = colour;
  select.append(element("option", { value: "" }, "A person"));
  listAgents(select, agents);
  select.value = side.agent;

  const skill = card.querySelector("[type=range]");
  skill.id = `${colour}-skill`;
  skill.max = TEMPERATURES.length - 1;
  skill.value = skill.max;

  const autoplay = card.querySelector("[type=checkbox]");
  autoplay.id = `${colour}-autoplay`;
  autoplay.checked = side.autoplay;

  return { card, select, skill, autoplay };
}

function readControls({ card, select, skill, autoplay }, side, agents) {
  const takesTemperature = agents.find(({ name }) => name === select.value)?.temperature;
  side.agent = select.value;
  side.temperature = takesTemperature ? TEMPERATURES[skill.value] : 0;
  side.autoplay = autoplay.checked;
  skill.disabled = !takesTemperature;
  card.querySelector(".machine").hidden = !side.agent;
  card.querySelector("output").value = takesTemperature ? skillInWords(side.temperature) : "fixed";
}

function skillInWords(temperature) {
  return temperature > 0 ? `temperature ${temperature}` : "its best";
}
