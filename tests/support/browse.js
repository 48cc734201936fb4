// browse.js CHECK PAGE: uses a page of tests/cli/page.rs as a person would, and fails if the check does.
"use strict";
const assert = require("node:assert/strict");
const path = require("node:path");
const { chromium } = require(process.env.PD_TEST_PLAYWRIGHT);
const axe = require(path.join(process.env.PD_TEST_PLAYWRIGHT, "../axe-core"));

const MARKUP = "</script><img src=x onerror=alert(1)>";
const texts = (page, selector) => page.locator(selector).allTextContents();
const calls = (page) => texts(page, ".row.call code");
const details = (page) => page.locator("#details").textContent();
const choose = (page, text) => page.locator(".row.call", { hasText: text }).first().click();

async function search(page, text) {
  await page.fill("#search", text);
  return calls(page);
}

async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run());
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  assert.deepEqual(
    serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
    [],
  );
}

const CHECKS = {
  async narrow_screens(page) {
    for (const width of [390, 768, 1440]) {
      await page.setViewportSize({ width, height: 800 });
      await choose(page, "paste.example.net");
      await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
      const box = await page.locator("#details pre").boundingBox();
      assert(box.width > 300 && box.x + box.width <= width, `${width} px`);
      await page.keyboard.press("Escape");
    }
  },
  async keyboard(page) {
    for (let tabs = 0; (await page.evaluate(() => document.activeElement.id)) !== "list"; tabs++) {
      assert(tabs < 60);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("ArrowDown");
    assert.match(await details(page), /Turn 1.*Fix the cart/);
    await page.keyboard.press("ArrowDown");
    assert.match(await details(page), /cat \.env/);
    await page.keyboard.press("End");
    assert.match(await details(page), /echo 399/);
    await page.keyboard.press("/");
    assert.equal(await page.evaluate(() => document.activeElement.id), "search");
  },
  async timeline(page) {
    const widths = await page.locator("rect.bar").evaluateAll((bars) => bars.map((bar) => bar.getBBox().width));
    assert(widths.length > 100 && Math.min(...widths) >= 6);
    assert.equal(await page.locator("path.leak").count(), 1);
    const shared = () => page.locator("rect.bar", { hasText: "zoom in" }).count();
    assert((await shared()) > 0);
    for (let step = 0; step < 4; step++) await page.getByLabel("Zoom in").click();
    assert.equal(await shared(), 0);
    await page.locator("rect.bar").nth(3).click();
    assert.match(await details(page), /echo \d+/);
  },
  async verdicts_are_explained(page) {
    await choose(page, "paste.example.net");
    assert(
      await page.locator(".row[aria-selected=true] .verdict").evaluate((cell) => cell.scrollWidth <= cell.clientWidth),
    );
    assert.match(
      await details(page),
      /today's rules would deny it.*pd dismiss [0-9a-f]{8}.*pd allow [0-9a-f]{8} --always/,
    );
  },
  async cost_by_agent(page) {
    const rows = await texts(page, "#cost tbody tr");
    assert.match(rows[0], /^main.*\$0\.\d+$/);
    assert.deepEqual(await texts(page, "#cost .link"), ["main", "Explore (aaaaaaaa)", "Explore (bbbbbbbb)"]);
    await page.getByRole("button", { name: "Explore (bbbbbbbb)", exact: true }).click();
    assert.deepEqual(await calls(page), ["second.txt"]);
  },
  async search_finds_all(page) {
    for (const [text, count] of [
      ["grepped.py", 1],
      ["/home/shop/first.txt", 1],
      ["~/shop/first", 1],
      ["far-in", 1],
      ["CRITICAL sudo", 3],
      ["alert(", 1],
      ["nothing-has-this", 0],
    ]) {
      assert.equal((await search(page, text)).length, count, text);
    }
    assert.match((await search(page, "far-in"))[0], /^….*far-in/);
  },
  async search_in_every_session(page) {
    assert.deepEqual(await search(page, "yesterdays"), ["echo yesterdays"]);
    assert((await page.locator(".row.call").boundingBox()).y < 600);
  },
  async whole_command_is_marked(page) {
    await search(page, "far-in");
    await choose(page, "far-in");
    assert((await page.locator("#details pre").textContent()).length > 2000);
    assert.deepEqual(await texts(page, "#details mark"), ["sudo touch far-in"]);
  },
  async finding_leads_to_all_its_calls(page) {
    await page.locator("button.finding", { hasText: "2 calls" }).first().click();
    assert.deepEqual(await calls(page), ["sudo id", "sudo id"]);
  },
  async failure_is_no_refusal(page) {
    await page.selectOption("#show", "failed");
    assert.deepEqual(await texts(page, ".row.call .badge"), ["failed", "failed"]);
  },
  async back_button(page) {
    await choose(page, "cat .env");
    const first = page.url();
    await choose(page, "paste.example.net");
    await page.goBack();
    for (const step of ["back", "reload"]) {
      assert.equal(page.url(), first);
      assert.deepEqual(await texts(page, ".row[aria-selected=true] code"), ["cat .env"], step);
      await page.reload();
    }
    await page.goBack();
    await page.waitForFunction(() => !document.querySelector(".row[aria-selected=true]"));
  },
  async days_narrow_the_page(page) {
    await page.locator(".day").first().click();
    assert.deepEqual(await calls(page), ["echo yesterdays"]);
    await page.locator("a.session").click();
    await page.getByText("← All sessions").waitFor();
  },
  async few_rows_are_drawn(page) {
    assert((await calls(page)).length < 60);
    await page.locator("#list").evaluate((list) => list.scrollTo(0, list.scrollHeight));
    await page.locator(".row.call", { hasText: "echo 399" }).waitFor();
  },
  async text_stays_text(page) {
    assert.equal((await search(page, "onerror")).length, 1);
    await choose(page, "onerror");
    assert((await details(page)).includes(`${MARKUP}\\u{202e}`));
    await page.goto(`${page.url()}&agent=${encodeURIComponent(MARKUP)}&show=constructor`);
    await page.locator(".chip", { hasText: MARKUP }).waitFor();
    assert.equal(await page.locator("img").count(), 0);
  },
  async demo(page) {
    assert.match(
      await page.locator("main").textContent(),
      /Log verified.*Keys to rotate.*PAY_API_KEY.*pd undo --session demo --turn 2/s,
    );
    await page.locator("summary.file", { hasText: "prices.csv" }).click();
    await page.getByText("-teapot,30").waitFor();
  },
  async accessible(page) {
    for (const [colorScheme, width] of [
      ["light", 1440],
      ["dark", 390],
    ]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 900 });
      await assertAccessible(page);
      await page.locator("button.finding").first().click();
      await assertAccessible(page);
      await page.goBack();
    }
  },
  async says(page) {
    assert.match(await page.locator("main").innerText(), new RegExp(process.argv[4], "s"));
    await assertAccessible(page);
  },
};

(async () => {
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-quic"];
  const browser = await chromium.launch({ executablePath: process.env.PD_TEST_CHROMIUM, args });
  try {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    const faults = [];
    page.on("console", (message) => faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(String(error)));
    page.on("dialog", (dialog) => (faults.push("a dialog opened"), dialog.dismiss()));
    page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
    await page.goto(`file://${process.argv[3]}`);
    await page.locator("h1").waitFor();
    assert.deepEqual(faults, []);
    await CHECKS[process.argv[2]](page);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
})();
