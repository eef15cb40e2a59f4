// Uses the playground as a learner and as an engineer would.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import { settled, startBrowser, startServer, withPage } from "./harness.js";

/** @import { BrowserContextOptions, Page } from "playwright-core" */

const server = await startServer("tests/browser/job.toml");
const browser = await startBrowser().catch((error) => {
  server.stop();
  throw error;
});
after(async () => {
  server.stop();
  await browser.close();
});

/**
 * @param {string} name
 * @param {(page: Page) => Promise<void>} use
 * @param {BrowserContextOptions} [options]
 */
function inPage(name, use, options = {}) {
  test(name, () => withPage(browser, server.address, options, use));
}

/**
 * @param {Page} page
 * @param {string | RegExp} name
 */
async function press(page, name) {
  await page.getByRole("button", { name, exact: true }).click();
  await settled(page);
}

/**
 * Moves a slider with the keyboard, to the right, until it reads as wanted.
 * @param {Page} page
 * @param {string} name
 * @param {string} wanted
 */
async function slide(page, name, wanted) {
  const slider = page.getByRole("slider", { name, exact: true });
  for (let presses = 0; (await slider.getAttribute("aria-valuetext")) !== wanted; presses++) {
    assert.ok(presses < 30, `${name} has no stop at ${wanted}`);
    await slider.press("ArrowRight");
  }
  await settled(page);
}

/**
 * @param {Page} page
 * @param {RegExp} name
 */
async function download(page, name) {
  await press(page, "Download");
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, name)]);
  return readFile(await file.path(), "utf8");
}

/** @param {Page} page */
const outcome = (page) => page.locator(".outcome b").innerText();

/** @param {Page} page */
async function eventNumber(page) {
  const text = await page.locator("#scrubber").getAttribute("aria-valuetext");
  return Number(/event (\d+)/.exec(text ?? "")?.[1]);
}

inPage("a lesson goes from a wrong prediction to a solved challenge", async (page) => {
  await press(page, /^Lesson 2:/);
  assert.equal(await outcome(page), "Succeeds");
  assert.ok(await page.getByRole("button", { name: "Run it" }).isDisabled());
  assert.ok(await page.locator("#sliders").isHidden());
  await page.getByRole("radio").first().check();
  await press(page, "Run it");
  assert.equal(await outcome(page), "Succeeds, spilling");
  await press(page, "Pause");
  await press(page, "Was I right?");
  assert.match(await page.locator(".answer").innerText(), /^Not quite\. The answer: \w/);
  assert.ok((await page.locator(".asked:not(.empty)").count()) > 0, "a refusal is drawn");

  await press(page, "Take the challenge");
  await page.locator(".goal:not(.met)").first().waitFor();
  await page.getByText("Hint").click();
  await press(page, "Show a solution");
  await page.getByText("Solved.").waitFor();
  await press(page, "Next");
  const current = await page.locator("#lessons [aria-current]").innerText();
  assert.equal(current, "3");
});

inPage("every lesson draws before and after its change", async (page) => {
  const lessons = await page.getByRole("button", { name: /^Lesson \d+:/ }).all();
  assert.ok(lessons.length >= 10);
  for (const lesson of lessons) {
    await lesson.click();
    await settled(page);
    await press(page, "Why");
    const title = await page.locator("#guide h2").innerText();
    assert.ok((await lesson.getAttribute("title"))?.endsWith(title), title);
    assert.match(await page.locator(".outcome small").innerText(), /^was: /, title);
    assert.equal(await page.locator("#problem").textContent(), "");
  }
});

inPage("the skew slider kills the executor, and the page says who held the heap", async (page) => {
  assert.ok(await page.locator("#failure").isHidden());
  await press(page, "Pin");
  await slide(page, "Hot key's share", "70%");
  assert.equal(await outcome(page), "Heap OOM");
  assert.match(await page.locator(".outcome small").innerText(), /^was: Succeeds/);
  assert.match(await page.locator("#failure pre").innerText(), /OutOfMemoryError|143/);
  assert.match(await page.locator("#failure li").first().innerText(), /task/);
  assert.ok(await page.locator(".part-heap.burst").isVisible());
  await press(page, "Reset");
  assert.match(await outcome(page), /^Succeeds/);
});

inPage(
  "the executor is drawn to scale",
  async (page) => {
    await slide(page, "Heap", "2g");
    /** @param {string} selector */
    const width = async (selector) => (await page.locator(selector).boundingBox())?.width ?? NaN;
    const container = await width(".bracket.container");
    // 2048 + 384 MiB rounds up to 3072, and the pool is 60% of 2048 - 300.
    assert.ok(Math.abs((await width(".bracket.heap")) / container - 2048 / 3072) < 0.005);
    assert.ok(Math.abs((await width(".pool:visible")) / container - 1048.8 / 3072) < 0.005);
  },
  { reducedMotion: "reduce" },
);

inPage("time can be scrubbed, stepped, played and paused", async (page) => {
  const scrubber = page.locator("#scrubber");
  const width = (await scrubber.boundingBox())?.width ?? 0;
  await scrubber.click({ position: { x: width * 0.3, y: 20 } });
  const early = await eventNumber(page);
  await scrubber.click({ position: { x: width * 0.8, y: 20 } });
  assert.ok((await eventNumber(page)) > early);

  await page.keyboard.press("Home");
  const firstReason = await page.locator("#reason span").innerText();
  await page.keyboard.press("ArrowRight");
  assert.equal(await eventNumber(page), 2);
  assert.notEqual(await page.locator("#reason span").innerText(), firstReason);
  await page.keyboard.press("Shift+ArrowRight");
  assert.ok((await eventNumber(page)) > 3);

  await page.keyboard.press("Home");
  await page.keyboard.press("Space");
  await page.locator('#scrubber:not([aria-valuetext*="event 1 "])').waitFor();
  await page.keyboard.press("Space");
  assert.equal(await page.locator("#play").getAttribute("aria-label"), "Play");
});

inPage("a click on the map goes there, and a link comes back to it", async (page) => {
  const cell = page.locator("#map .grid button:not(.failed)").last();
  const title = (await cell.getAttribute("title")) ?? "";
  const [, heap, runtime] = /^Heap (\S+),.*, (.+)$/.exec(title) ?? assert.fail(title);
  await press(page, "Pin");
  await cell.click();
  await settled(page);
  assert.equal(await page.locator("#sliders output").first().innerText(), heap);
  assert.equal(await page.locator(".figure").first().innerText(), runtime);
  await page.locator(`#map [aria-current][title="${title}"]`).waitFor();

  await press(page, "Previous event");
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await press(page, "Copy link");
  await page.getByText("Link copied").waitFor();
  const link = await page.evaluate(() => navigator.clipboard.readText());
  const shown = await page.locator("main").innerText();
  await withPage(browser, link, {}, async (other) => {
    assert.equal(await other.locator("main").innerText(), shown);
  });
});

inPage("downloads hold the present settings, and a name stays text", async (page) => {
  assert.equal(await page.locator("#guide h2").innerText(), "Orders <img src=x> & 订单");
  await press(page, "Pin");
  await slide(page, "Heap", "2g");
  assert.match(await download(page, /^Scenario/), /^# Spills[^]*"spark.executor.memory" = "2g"/);
  assert.match(await download(page, /^Memory chart/), /<svg/);
  assert.match(await download(page, /^Crossover map/), /<svg[^]*partitions/);
  const report = await download(page, /^Report/);
  assert.match(report, /spark\.executor\.memory[^]*1g[^]*2g/);
  assert.doesNotMatch(report, /<img src=x>/);
});

inPage("an event log opens, and a broken scenario says what is wrong", async (page) => {
  await press(page, "Open…");
  await page.locator("#editor[open] textarea").fill("[cluster]\nnodez = 1\n");
  await press(page, "Run");
  assert.match(await page.locator("#editor-problem:visible").innerText(), /source|nodez/);

  await page.locator("#file").setInputFiles("tests/fixtures/event-logs/tiny.lz4");
  await page.locator("#editor").waitFor({ state: "hidden" });
  await settled(page);
  assert.doesNotMatch(await page.locator("#guide h2").innerText(), /Orders/);
  assert.match(await outcome(page), /^Succeeds/);
});

inPage(
  "dark and reduced motion are honoured, and a projector needs no scrolling",
  async (page) => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.equal(await background(), "rgb(19, 22, 28)");
    await page.keyboard.press("t");
    assert.equal(await background(), "rgb(246, 244, 239)");
    await press(page, /^Lesson 2:/);
    await press(page, "Run");
    assert.equal(await page.locator("#play").getAttribute("aria-label"), "Play");
    const overflow = await page
      .locator("main")
      .evaluate((main) => [
        main.scrollWidth - main.clientWidth,
        main.scrollHeight - main.clientHeight,
      ]);
    assert.deepEqual(overflow, [0, 0]);
  },
  { colorScheme: "dark", reducedMotion: "reduce", viewport: { width: 1024, height: 768 } },
);
