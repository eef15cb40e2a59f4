// Takes the README's picture of the playground.
// Usage: node tests/browser/picture.js OUT.png

import { startBrowser, startServer, withPage } from "./harness.js";

const server = await startServer("scenarios/case-1-tag-aggregation.toml");
const browser = await startBrowser();
try {
  await withPage(browser, server.address, { reducedMotion: "reduce" }, async (page) => {
    await page.locator('#map[aria-busy="false"]').waitFor();
    await page.screenshot({ path: process.argv[2] });
  });
} finally {
  server.stop();
  await browser.close();
}
