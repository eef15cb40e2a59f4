// The sandbox, as an engineer would use it.

import assert from "node:assert/strict";
import { isFirefox, settled, withPage } from "./harness.js";
import {
  copied,
  download,
  edit,
  eventNumber,
  examples,
  goToLesson,
  mapDrawn,
  openExample,
  outcome,
  press,
  prospect,
  setUp,
  slide,
  textOf,
} from "./using.js";

const PRICED = `name = "Priced"
cluster = { platform = "emr", machine = "m5.xlarge", nodes = 2 }
source = [{ name = "rows", rows = 1_000_000, payload_bytes = 100, partitions = 8 }]
step = [{ op = "repartition" }]`;

const { browser, inPage } = await setUp("tests/browser/job.toml");

inPage("the skew slider kills the executor, and the page says who held the heap", async (page) => {
  assert.ok(await page.locator("#failure").isHidden());
  await press(page, "Pin");
  await slide(page, "Hot key's share", "70%");
  assert.equal(await outcome(page), "Heap OOM");
  assert.match(
    await page.locator("p.pinned").innerText(),
    /^Pinned: Succeeds.*Hot key's share 1% \(now 70%\)/,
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
  assert.equal(await page.locator("#sliders output:visible").first().innerText(), heap);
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
  await press(page, "Pin");
  await slide(page, "Heap", "4g");
  assert.match(await download(page, /^Comparison/), /As pinned the job[^]*2g[^]*4g/);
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

inPage("a variant is a choice, and the text that is edited is the job that runs", async (page) => {
  const heap = () => textOf(page, '.slider:has([name="spark.executor.memory"]) output');
  await openExample(page, "One big merchant");
  await slide(page, "Heap", "12g");
  await page.getByLabel("Variant").selectOption("much-more-memory");
  await settled(page);
  assert.equal(await heap(), "96g");
  await mapDrawn(page);
  assert.doesNotMatch(await textOf(page, "#map .axes"), /Variant/);
  await edit(page, (text) => text.replace('"96g"', '"24g"').replaceAll("much-more", "other"));
  assert.equal(await heap(), "24g");
  assert.match(await copied(page, "Copy flags"), /memory=24g[^]*memoryOverhead=16g/);
  await press(page, "Reset");
  assert.equal(await heap(), "8g");
});

inPage("a draft takes the place of no other text", async (page) => {
  await press(page, "Open…");
  await page.locator("#editor[open] textarea").fill("# mine");
  await page.keyboard.press("Escape");
  await slide(page, "Heap", "2g");
  await press(page, "Open…");
  assert.match(await page.locator("#editor[open] textarea").inputValue(), /memory" = "2g"/);
  await press(page, "Restore it");
  assert.equal(await page.locator("#text").inputValue(), "# mine");
});

inPage("an error's line is brought into view", async (page) => {
  await press(page, "Open…");
  const text = page.locator("#editor[open] textarea");
  await text.fill(`${"#\n".repeat(200)}${await text.inputValue()}saltt = 2\n${"#\n".repeat(200)}`);
  await press(page, "Run");
  await page.locator("#editor-problem:visible").waitFor();
  const seen = await text.evaluate((/** @type {HTMLTextAreaElement} */ area) => ({
    line: area.value.slice(area.selectionStart, area.selectionEnd),
    share: area.scrollTop / area.scrollHeight,
  }));
  assert.ok(seen.line === "saltt = 2" && seen.share > 0.45 && seen.share < 0.55, seen.line);
});

inPage(
  "keys move through the examples, and Space then plays, as it does on a cell",
  async (page) => {
    const isPlaying = async () =>
      (await page.locator("#play").getAttribute("aria-label")) === "Pause";
    await press(page, "Open…");
    for (const key of ["ArrowDown", "ArrowDown"])
      await page.locator("#editor[open] select").press(key);
    const name = await textOf(page, "#examples option:checked");
    await page.keyboard.press("Enter");
    await page.locator("#guide h2", { hasText: name }).waitFor();
    await settled(page);
    await page.keyboard.press("Space");
    assert.ok(await isPlaying());
    await mapDrawn(page);
    await page.locator("#map .cell:not(.failed)").first().click();
    await settled(page);
    await page.keyboard.press("Space");
    assert.ok(await isPlaying());
  },
);

inPage("a stream shows its state, and a platform its machines and money", async (page) => {
  const named = async (/** @type {string} */ file) =>
    (await examples()).find(({ path }) => path.endsWith(file))?.name ?? "";
  await openExample(page, await named("stream-state.toml"));
  assert.match(await textOf(page, "#stream:visible"), /State on an executor's heap.*now, batch/);
  assert.match(await download(page, /^State chart/), /<svg[^]*Batch/);
  await edit(page, () => PRICED);
  assert.match(await prospect(page), /On 2 instances of m5\.xlarge on EMR, at list prices/);
  assert.match(await textOf(page, "#verdict dl div:nth-child(2)"), /^Cost\$[\d.]+$/);
  await page.getByLabel("Machine type").selectOption({ index: 3 });
  await settled(page);
  const machine = await textOf(page, '[name="cluster.machine"] option:checked');
  assert.ok((await prospect(page)).includes(machine));
  assert.ok((await copied(page, "Copy flags")).includes(machine));
});

inPage("two sizes of one thing come with their reason", async (page) => {
  await openExample(page, "A result too large");
  assert.match(await textOf(page, "#notes"), /1\.0 GiB as sent.* On the heap they take 2\.\d GiB/);
  await openExample(page, "A broadcast of more than 8 GiB");
  assert.match(await textOf(page, "#notes"), /while it is built.*twice its final size/);
  assert.match(await textOf(page, ".part-broken small"), /^14\.1 GiB of 8 GiB/);
});

inPage("sliders and the pin outlast a tab, a lesson, Back and a reload", async (page) => {
  await press(page, "Pin");
  await slide(page, "Heap", "2g");
  const leavings = [
    () => press(page, "Sandbox"),
    () => goToLesson(page, 2).then(() => press(page, "Sandbox")),
    () => goToLesson(page, 3).then(() => page.evaluate(() => history.back())),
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
    await goToLesson(page, 2);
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
