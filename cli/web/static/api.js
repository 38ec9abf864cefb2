// The server's answers. Each is filed under its own question, so a late one cannot land on another position.

const AT_ONCE = 3; // a browser allows six connections, and a move needs one too
const answers = new Map();
const running = new Map();

export async function get(path, signal) {
  let response;
  try {
    response = await fetch(`api/${path}`, { signal });
  } catch (error) {
    throw signal?.aborted ? error : new Error("The server does not answer. Is c4oracle serve still running?");
  }
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

export const truthOf = (moves) => `analysis?${new URLSearchParams({ moves })}`;
export const moveOf = (agent, moves, temperature = 0) => `move?${new URLSearchParams({ agent, moves, temperature })}`;

/** The answer, `{error}`, or undefined while it is not in. */
export const known = (question) => answers.get(question);

export function forgetErrors() {
  for (const [question, answer] of answers) if (answer.error) answers.delete(question);
}

/** Work on the first of these questions that are still open, and drop any other. */
export function want(questions, onAnswer) {
  const next = questions.filter((question) => !answers.has(question)).slice(0, AT_ONCE);
  for (const [question, request] of running) {
    if (!next.includes(question)) {
      request.abort();
      running.delete(question);
    }
  }
  for (const question of next.filter((each) => !running.has(each))) {
    const request = new AbortController();
    running.set(question, request);
    get(question, request.signal).catch((error) => ({ error: error.message })).then((answer) => {
      if (request.signal.aborted) return;
      running.delete(question);
      answers.set(question, answer);
      onAnswer();
    });
  }
}
