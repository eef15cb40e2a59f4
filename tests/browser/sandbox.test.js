// The sandbox, as an engineer would use it.

import assert from "node:assert/strict";
import { isFirefox, settled, withPage } from "./harness.js";
import {
  copied,
  download,
  eventNumber,
  mapDrawn,
  openExample,
  outcome,
  press,
  prospect,
  setUp,
  slide,
  textOf,
} from "./using.js";

const { browser, inPage } = await setUp("tests/browser/job.toml");

inPage("the skew slider kills the executor, and the page says who held the heap", async (page) => {
  assert.ok(await page.locator("#failure").isHidden());
  await press(page, "Pin");
  await slide(page, "Hot key's share", "70%");
  assert.equal(await outcome(page), "Heap OOM");
  assert.match(
    await page.locator("p.pinned").innerText(),
    /^Pinned: Succeeds.*Hot key's share 0.01 \(now 0.7\)/,
  );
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
    await page.evaluate(() =>
      Promise.allSettled(document.getAnimations().map((it) => it.finished)),
    );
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
  await mapDrawn(page);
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
  const link = await copied(page, "Copy link");
  await prospect(page);
  const shown = await page.locator("main").innerText();
  await withPage(browser, link, {}, async (other) => {
    await prospect(other);
    assert.equal(await other.locator("main").innerText(), shown);
  });
  await withPage(browser, link.slice(0, -200), {}, async (other) => {
    assert.match(await textOf(other, "#problem"), /^This link is incomplete/);
    assert.ok(await other.locator("#verdict").isHidden());
  });
});

inPage("downloads hold the present settings, and a name stays text", async (page) => {
  assert.equal(await page.locator("#guide h2").innerText(), "Orders <img src=x> & 订单");
  await press(page, "Pin");
  await slide(page, "Heap", "2g");
  assert.match(await download(page, /^Scenario/), /^# Spills[^]*"spark.executor.memory" = "2g"/);
  assert.match(await download(page, /^Memory chart/), /<svg/);
  await page.getByLabel("Up", { exact: true }).selectOption({ label: "Pool fraction" });
  await page.locator('#map[aria-busy="false"] [title*="Pool fraction"]').first().waitFor();
  assert.match(await download(page, /^Crossover map/), /<svg[^]*Outcome by spark.memory.fraction/);
  const onScreen = (await prospect(page)).replace(/^The job |[,.].*/g, "");
  const report = await download(page, /^Report/);
  assert.match(report, /spark\.executor\.memory[^]*1g[^]*2g/);
  assert.ok(report.includes(`with this change the job ${onScreen}`), onScreen);
  assert.doesNotMatch(report, /<img src=x>/);
});

inPage("a draft outlasts Esc and a reload, and an error's line can be found", async (page) => {
  const editor = page.locator("#editor[open] textarea");
  await press(page, "Open…");
  await editor.fill("[cluster]\nnodez = 1\n");
  await page.keyboard.press("Escape");
  await page.reload();
  await press(page, "Open…");
  assert.equal(await editor.inputValue(), "[cluster]\nnodez = 1\n");
  assert.equal(await textOf(page, "#line-numbers"), "1\n2\n3");
  await press(page, "Run");
  assert.match(await page.locator("#editor-problem:visible").innerText(), /source|nodez/);
  await press(page, "Discard it");
  assert.match(await editor.inputValue(), /collect_list/);
});

inPage("the editor keeps the variants, whichever is chosen", async (page) => {
  await openExample(page, await page.locator("#examples option").nth(2).innerText());
  await page.locator('input[name="variant"]').evaluate((input) => {
    Object.assign(input, { value: "1" }).dispatchEvent(new Event("input"));
  });
  await settled(page);
  await press(page, "Open…");
  assert.match(await page.locator("#editor[open] textarea").inputValue(), /\[\[variant\]\]/);
});

inPage("sliders and the pin outlast a tab, a lesson, Back and a reload", async (page) => {
  await press(page, "Pin");
  await slide(page, "Heap", "2g");
  const leavings = [
    () => press(page, "Sandbox"),
    () => press(page, /^Lesson 2:/).then(() => press(page, "Sandbox")),
    () => press(page, /^Lesson 3:/).then(() => page.evaluate(() => history.back())),
    () => page.reload(),
  ];
  for (const leave of leavings) {
    await leave();
    await page.locator("p.pinned:visible", { hasText: "Heap 1g (now 2g)" }).waitFor();
    assert.equal(await textOf(page, '.slider:has([name="spark.executor.memory"]) output'), "2g");
  }
});

inPage("a run that ends in an error leaves no result on screen", async (page) => {
  await page.evaluate(() => {
    location.hash = location.hash.replace(
      "&end",
      "&set=spark.executor.cores%3D1&set=source.orders.rows%3D900000000000&end",
    );
  });
  await page.locator("#problem:visible").waitFor();
  assert.ok(await page.locator("#verdict").isHidden());
  await press(page, "Reset");
  assert.match(await outcome(page), /^Succeeds/);
});

inPage("a change that passes but is much dearer than the pinned run is not green", async (page) => {
  await slide(page, "Heap", "2g");
  await press(page, "Pin");
  await slide(page, "Heap", "8g");
  assert.match(await prospect(page), /but .*costs [\d.]+ times as much as the pinned run/);
  assert.equal(await page.locator(".outcome.strained").count(), 1);
});

inPage(
  "the theme is kept, and a projector needs no scrolling",
  async (page) => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    // Firefox cannot be told the system's preferences from here.
    assert.equal(await background(), isFirefox ? "rgb(246, 244, 239)" : "rgb(19, 22, 28)");
    await page.keyboard.press("t");
    await page.reload();
    await settled(page);
    assert.equal(await background(), isFirefox ? "rgb(19, 22, 28)" : "rgb(246, 244, 239)");
    await press(page, /^Lesson 2:/);
    await press(page, "Run");
    assert.equal(
      await page.locator("#play").getAttribute("aria-label"),
      isFirefox ? "Pause" : "Play",
    );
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
