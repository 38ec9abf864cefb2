// The controls that choose who plays each side.

import { $, capital, element } from "./dom.js";
import { COLOURS } from "./rules.js";

/** By skill, from the lowest. */
export const TEMPERATURES = [8, 4, 2, 1.5, 1, 0.7, 0.5, 0.3, 0.2, 0.1, 0];
const GROUPS = { yours: "Your agents", network: "Packaged networks", "built-in": "Built-in opponents" };

export function listAgents(select, agents) {
  for (const [kind, label] of Object.entries(GROUPS)) {
    const options = agents.filter((agent) => agent.kind === kind).map(({ name }) => element("option", { value: name }, name));
    if (options.length) select.append(element("optgroup", { label }, ...options));
  }
}

/** Each control writes to its side in `sides`, then calls `changed` with that side, and whether it has a new agent. */
export function buildPlayers(sides, agents, changed) {
  sides.forEach((side, seat) => {
    const card = $("side").content.firstElementChild.cloneNode(true);
    const [select, skill, autoplay] = card.querySelectorAll("select, input");
    const colour = COLOURS[seat];
    [select.id, skill.id, autoplay.id] = [colour, `${colour}-skill`, `${colour}-autoplay`];
    card.querySelector(".disc").dataset.colour = colour;
    card.querySelector("b").append(`${capital(colour)} (${seat ? "second" : "first"})`);
    select.append(element("option", { value: "" }, "A person"));
    listAgents(select, agents);
    select.value = side.agent;
    skill.max = TEMPERATURES.length - 1;
    skill.value = skill.max;
    autoplay.checked = side.autoplay;

    const read = () => {
      skill.disabled = !agents.find(({ name }) => name === select.value)?.temperature;
      const temperature = skill.disabled ? 0 : TEMPERATURES[skill.value];
      Object.assign(side, { agent: select.value, temperature, autoplay: autoplay.checked });
      card.querySelector(".machine").hidden = !side.agent;
      card.querySelector("output").value = skill.disabled ? "fixed" : temperature ? `temperature ${temperature}` : "its best";
    };
    card.addEventListener("input", (event) => {
      read();
      changed(side, event.target === select);
    });
    read();
    $("sides").append(card);
  });
}
