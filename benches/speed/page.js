// page.js PAGE...: prints, as JSON, the median times in milliseconds of each page's first view and of a search.
// Each time runs until the next frame has been drawn.
"use strict";
const { chromium } = require(process.env.PD_BENCH_PLAYWRIGHT);

const ROUNDS = 9;
const SEARCHES = ["cart", "critical", "cargo test", "nothing-has-this"];
const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];

/** Runs in the page. With no text, the time is that since the navigation began. */
async function untilDrawn(text) {
  const start = text ? performance.now() : 0;
  if (text) {
    const search = document.getElementById("search");
    search.value = text;
    search.dispatchEvent(new Event("input"));
  } else while (!document.querySelector(".row.call")) await new Promise(requestAnimationFrame);
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}

(async () => {
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-quic"];
  const browser = await chromium.launch({ executablePath: process.env.PD_BENCH_CHROMIUM, args });
  const pages = process.argv.slice(2).map((file) => ({ file, views: [], searches: [] }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const { file, views, searches } of pages) {
      const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
      await page.goto(`file://${file}`);
      views.push(await page.evaluate(untilDrawn, ""));
      for (const text of SEARCHES) {
        await page.waitForTimeout(100);
        searches.push(await page.evaluate(untilDrawn, text));
      }
      await page.close();
    }
  }
  await browser.close();
  console.log(JSON.stringify(pages.map(({ views, searches }) => [median(views), median(searches)])));
})();
