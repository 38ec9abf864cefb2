// The server's answers. A question is a path under api/, with its parameters.
// Each answer is filed under its own question, so a late one cannot land on another position.

import { formatMoves } from "./notation.js";

const AT_ONCE = 3; // a browser allows six connections, and a move needs one too
const NO_SERVER = "The server does not answer. Is c4oracle serve still running?";

const answers = new Map();
const running = new Map(); // the AbortController of each question that is being asked

export function truthQuestion(actions) {
  return `analysis?${new URLSearchParams({ moves: formatMoves(actions) })}`;
}

export function moveQuestion(agent, actions, temperature = 0) {
  return `move?${new URLSearchParams({ agent, moves: formatMoves(actions), temperature })}`;
}

/** The server's answer, or `{error}` with the reason that there is none. */
export async function ask(question, signal) {
  try {
    const response = await fetch(`api/${question}`, { signal });
    return await response.json();
  } catch (error) {
    const isUnreachable = error instanceof TypeError;
    return { error: isUnreachable ? NO_SERVER : error.message };
  }
}

/** What `want` got for a question: the answer, `{error}`, or undefined while it is not in. */
export function known(question) {
  return answers.get(question);
}

export function forgetErrors() {
  for (const [question, answer] of answers) {
    if (answer.error) answers.delete(question);
  }
}

/** Work on the first of these questions that are still open, and drop any other. */
export function want(questions, onAnswer) {
  const open = questions.filter((question) => !answers.has(question));
  const next = open.slice(0, AT_ONCE);
  for (const [question, request] of running) {
    if (!next.includes(question)) {
      request.abort();
      running.delete(question);
    }
  }
  for (const question of next) {
    if (!running.has(question)) askAndFile(question, onAnswer);
  }
}

async function askAndFile(question, onAnswer) {
  const request = new AbortController();
  running.set(question, request);
  const answer = await ask(question, request.signal);
  if (request.signal.aborted) return;
  running.delete(question);
  answers.set(question, answer);
  onAnswer();
}
