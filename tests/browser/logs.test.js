// Real event logs, from the file to the downloaded report.

import assert from "node:assert/strict";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { after } from "node:test";
import { settled } from "./harness.js";
import {
  command,
  copied,
  download,
  mapDrawn,
  openFiles,
  outcome,
  overprints,
  press,
  prospect,
  setUp,
  slide,
  textOf,
} from "./using.js";

/** @import { Page } from "playwright-core" */

const { browser, inPage } = await setUp("tests/browser/job.toml");
const scratch = await mkdtemp(`${tmpdir()}/logs-`);
after(() => rm(scratch, { recursive: true }));

/** @param {string} name */
const corpus = (name) => `tests/corpus/${name}.eventlog.zstd`;
const MANY_STAGES = corpus("first/user-paths/small");
const DRIVER = corpus("blind-5/tpcds-q17/broadcast");
const RESULT_LIMIT = corpus("failures/television-events/capped");
const USER_CODE = "tests/fixtures/event-logs/python-error.eventlog.zstd";

/** Finds a fix, sets it beside the job, and gives the report on the two. @param {Page} page */
async function reportOnFirstFix(page) {
  await press(page, "Find a fix");
  await page.getByRole("button", { name: "Compare" }).first().click();
  await settled(page);
  assert.match(await prospect(page), /^The job succeeds in all 5 simulated runs/);
  assert.equal(await page.locator(".fix[aria-current]").count(), 1);
  return download(page, /^Report/);
}

inPage(
  "a memory failure opens on what happened, and ends in a report that a phone shows",
  async (page) => {
    await openFiles(page, MANY_STAGES);
    const [, stage] =
      /It failed after .* in stage (\d+): heap OOM/.exec(await textOf(page, ".real b")) ??
      assert.fail();
    assert.match(await textOf(page, ".stages tbody tr"), new RegExp(`^${stage}events by user_id`));
    assert.match(await textOf(page, ".replay"), /fails as the run did/);
    assert.match(
      await textOf(page, "#failure"),
      new RegExp(`Heap OOM in stage ${stage}[^]*Assumed`),
    );
    await mapDrawn(page);
    await page.getByLabel("Up", { exact: true }).selectOption({ label: "Cores" });
    await page.locator('#map[aria-busy="false"] [title*="Cores"]').first().waitFor();
    const odds = await page.locator("#map .cell.depends").allTextContents();
    assert.ok(odds.length > 0 && odds.every((text) => /^\d+%$/.test(text)), String(odds));
    assert.equal(await page.locator("#map .cell.measured[aria-current]").count(), 1);
    const [map, star] = [
      await download(page, /^Crossover map/),
      page.locator(".cell", { hasText: "★" }),
    ];
    const fastest = (await star.getAttribute("title"))?.split(", ").at(-1);
    for (const words of [`fastest: ${fastest}`, "today, measured: failed", "may fail", ...odds])
      assert.ok(map.includes(words), words);
    await prospect(page);
    assert.match(await textOf(page, ".sight summary"), /executor heap: blind/);
    assert.deepEqual(await overprints(page), []);

    const other = await textOf(page, ".stages tbody tr:nth-child(2) th");
    await press(page, `Show stage ${other}`);
    assert.match(await textOf(page, ".stage-name"), new RegExp(`^${other}: `));
    assert.ok((await download(page, /^Memory chart/)).includes(`in stage ${other}`));

    const report = await reportOnFirstFix(page);
    assert.match(await copied(page, "Copy"), /^--conf spark.executor.memory=/);
    const phone = await browser.newPage({ viewport: { width: 390, height: 800 } });
    await writeFile(`${scratch}/report.html`, report);
    await phone.goto(`file://${scratch}/report.html`);
    assert.match(await textOf(phone, ".verdict.good"), /^Safe to approve/);
    assert.match(
      await textOf(phone, "dl"),
      new RegExp(`What.*memory=.*Why.*stage ${stage} \\(events, by user_id\\).*Cost.*Risk`),
    );
    assert.match(
      await textOf(phone, "table"),
      /measured.*failed[^]*simulated.*fails[^]*simulated.*succeeds/,
    );
    const facts = await phone.locator("dl").boundingBox();
    assert.ok(facts && facts.y + facts.height < 800);
    const widest = await phone
      .locator("td")
      .evaluateAll((cells) => Math.max(...cells.map((it) => it.getBoundingClientRect().right)));
    assert.ok(widest <= 390);
    const charts = await phone
      .locator("figure img")
      .evaluateAll((/** @type {HTMLImageElement[]} */ all) =>
        all.map((it) => [it.getBoundingClientRect().right, it.naturalWidth]),
      );
    assert.ok(charts.length > 0 && charts.every(([right, drawn]) => right <= 390 && drawn < 600));
    await phone.close();
  },
);

inPage(
  "a fix, its flags and its report are set against the log, whatever was moved",
  async (page) => {
    await openFiles(page, MANY_STAGES);
    await slide(page, "Heap", "1g");
    await press(page, "Find a fix");
    assert.match(await textOf(page, ".found p"), /^Today the job fails/);
    const tuned = JSON.parse(await command("tune", MANY_STAGES, "--json", "--no-report"));
    assert.equal(await copied(page, "Copy"), tuned.commands.apply);
    await page.getByRole("button", { name: "Load", exact: true }).first().click();
    await settled(page);
    assert.equal(await copied(page, "Copy flags"), tuned.commands.apply);
    assert.match(await download(page, /^Report/), /Safe to approve[^]*Today the job fails/);
  },
);

inPage(
  "a stage that was run again has the tables and the memory of its first run",
  async (page) => {
    await openFiles(page, corpus("failures-2/market-receipts/small"));
    await press(page, "Show stage 2");
    assert.match(
      await textOf(page, 'tr:has([aria-label="Show stage 2"])'),
      /purchases.*stage 1 again/,
    );
    assert.equal(await textOf(page, "#follow option:checked"), "Stage 1");
    assert.match(await textOf(page, ".part-heap:visible small"), /^[\d.]+ MiB of/);
  },
);

inPage("a driver failure shows the driver, in the page and in the report", async (page) => {
  await openFiles(page, DRIVER);
  assert.match(await textOf(page, ".real b"), /driver OOM/);
  assert.ok((await page.locator(".stages tbody tr").count()) > 5);
  assert.match(await textOf(page, "#driver:visible .story"), /Builds the table to broadcast/);
  assert.equal(await textOf(page, "#sliders label"), "Driver heap");
  assert.match(await download(page, /^Memory chart/), /The driver ends the job/);
  assert.match(
    await reportOnFirstFix(page),
    /alt="The driver ends the job[^]*alt="The driver peaks/,
  );
  assert.ok(await page.locator("#driver").isVisible());
});

inPage(
  "the limit that ended a job is a slider and an axis of a map that shows the cure",
  async (page) => {
    await openFiles(page, RESULT_LIMIT);
    await mapDrawn(page);
    assert.match(
      (await page.locator("#map .grid button:not(.failed)").first().getAttribute("title")) ?? "",
      /Result limit/,
    );
  },
);

inPage("an error in the job's own code is never green, and memory is not blamed", async (page) => {
  await openFiles(page, USER_CODE);
  assert.match(
    await textOf(page, ".real.failed"),
    /an error in the job's own code.*Memory did not end this run.*Error/s,
  );
  assert.equal(await outcome(page), "Finishes in simulation");
  await prospect(page);
  assert.equal(await page.locator(".outcome.failed").count(), 1);
  await press(page, "Find a fix");
  assert.match(await textOf(page, ".found p"), /does not blame memory/);
  assert.equal(await page.locator(".fix").count(), 0);
  assert.match(
    await download(page, /^Report/),
    /verdict bad">FAILED: the real run failed \(an error in the job/,
  );
});

inPage("each log keeps its own account through Back and a reload", async (page) => {
  await openFiles(page, MANY_STAGES);
  const account = async () => (await textOf(page, "#logged")) + (await textOf(page, "#guide"));
  const first = await account();
  await openFiles(page, DRIVER);
  await page.evaluate(() => history.back());
  await page.locator(".real", { hasText: "heap OOM" }).waitFor();
  await settled(page);
  assert.equal(await account(), first);
  await page.reload();
  await settled(page);
  assert.equal(await account(), first);
});

inPage("rolled parts are one run, and several logs one job", async (page) => {
  const lines = (await readFile("tests/fixtures/event-logs/tiny", "utf8")).split(/(?<=\n)/);
  const parts = {
    events_2_app: lines.slice(12),
    appstatus_app: [],
    events_1_app: lines.slice(0, 12),
  };
  for (const [name, some] of Object.entries(parts))
    await writeFile(`${scratch}/${name}`, some.join(""));
  await openFiles(page, "tests/fixtures/event-logs/tiny.zstd");
  const whole = await textOf(page, "#logged");
  await openFiles(page, ...Object.keys(parts).map((name) => `${scratch}/${name}`));
  assert.equal(await textOf(page, "#logged"), whole);
  await openFiles(page, MANY_STAGES, corpus("first/user-paths/roomy"));
  assert.equal((await download(page, /^Scenario/)).match(/^\[\[logged\]\]/gm)?.length, 2);
});

inPage("long work can be cancelled, and a late answer replaces nothing", async (page) => {
  // The first upload's answer is held back until the test lets it go.
  await page.evaluate(() => {
    const real = fetch;
    let held = 2;
    const released = new Promise((go) => addEventListener("release", go));
    window.fetch = async (url, options) => {
      if (url !== "api/upload" || held-- <= 0) return real(url, options);
      const answer = await real(url, { ...options, signal: null });
      await released;
      return answer;
    };
  });
  await page.locator("#file").setInputFiles(DRIVER);
  await press(page, "Cancel");
  await page.locator("#file").setInputFiles(DRIVER);
  await page.locator("#work").waitFor();
  await page.locator("#file").setInputFiles(MANY_STAGES);
  await page.locator(".real").waitFor();
  await page.evaluate(() => dispatchEvent(new Event("release")));
  await mapDrawn(page);
  assert.match(await textOf(page, ".real b"), /heap OOM/);
});

inPage("a file that is neither a log nor a scenario is called that", async (page) => {
  await page.locator("#file").setInputFiles("package.json");
  assert.match(
    await textOf(page, "#editor-problem:visible"),
    /package.json.* is not a Spark event log, and not a scenario/,
  );
});

inPage(
  "a phone shows a running job whole, with no label over another",
  async (page) => {
    await openFiles(page, USER_CODE);
    await mapDrawn(page);
    assert.ok(await page.locator(".lane.titles .part-fetch").isVisible());
    assert.deepEqual(await overprints(page), []);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    const labels = await page.locator("#sliders label").allTextContents();
    assert.deepEqual(labels, [...new Set(labels)]);
  },
  { viewport: { width: 390, height: 844 } },
);
