// Keeps something up to date without adding to a stampede.

import { backOffMs, Problem, pause } from "../client.js";

const HIDDEN_TAB_FACTOR = 3;

/**
 * Runs `step` for ever, and backs off while it fails.
 * @param {() => Promise<number>} step gives the ms until the next
 * @param {(problem: Problem) => void} onProblem
 * @returns {() => void} cuts the current pause short, unless the server asked for it
 */
export function poll(step, onProblem) {
  let wake = () => {};
  (async () => {
    for (let failures = 0; ; ) {
      const woken = new Promise((resolve) => {
        wake = () => resolve(null);
      });
      try {
        const ms = await step();
        failures = 0;
        await Promise.race([woken, pause(document.hidden ? ms * HIDDEN_TAB_FACTOR : ms)]);
      } catch (problem) {
        if (!(problem instanceof Problem)) throw problem;
        onProblem(problem);
        await pause(backOffMs(++failures + 1), problem);
      }
    }
  })();
  document.addEventListener("visibilitychange", () => document.hidden || wake());
  return () => wake();
}
