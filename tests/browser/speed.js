// Measures each lesson's re-run: from a slider's move to the frame that shows the new run.
// Usage: SHUFFLESIM=target/release/shufflesim node tests/browser/speed.js

import { settled, startBrowser, startServer, withPage } from "./harness.js";

/**
 * Runs in the page. Moves each slider through its stops and back to where it was.
 * @returns {Promise<number[]>} Milliseconds for each move.
 */
async function timeEveryStop() {
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  const shown = () =>
    new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (main.ariaBusy === "true") return;
        observer.disconnect();
        // The timer fires once the frame has been laid out and painted.
        requestAnimationFrame(() => setTimeout(resolve));
      });
      observer.observe(main, { attributeFilter: ["aria-busy"] });
    });
  const times = [];
  for (const slider of document.querySelector("#sliders")?.querySelectorAll("input") ?? []) {
    const stops = [...Array(Number(slider.max) + 1).keys(), slider.valueAsNumber];
    for (const stop of stops) {
      const [start, done] = [performance.now(), shown()];
      slider.valueAsNumber = stop;
      slider.dispatchEvent(new Event("input"));
      await done;
      times.push(performance.now() - start);
    }
  }
  return times;
}

/**
 * @param {string} name
 * @param {number[]} times
 */
function report(name, times) {
  const sorted = times.toSorted((a, b) => a - b);
  const [median, high, worst] = [0.5, 0.9, 1].map((share) =>
    Math.round(sorted[Math.floor(share * (sorted.length - 1))]),
  );
  console.log(`${name}: ${times.length} moves, median ${median}, p90 ${high}, worst ${worst} ms`);
}

const server = await startServer();
const browser = await startBrowser();
try {
  await withPage(browser, server.address, {}, async (page) => {
    const all = [];
    for (const lesson of await page.getByRole("button", { name: /^Lesson \d+:/ }).all()) {
      await lesson.click();
      await settled(page);
      await page.getByRole("button", { name: "Challenge", exact: true }).click();
      await page.locator('#map[aria-busy="false"]').waitFor();
      const times = await page.evaluate(timeEveryStop);
      report((await lesson.getAttribute("title")) ?? "", times);
      all.push(...times);
    }
    report("All", all);
  });
} finally {
  server.stop();
  await browser.close();
}
