// browse.js PAGE: uses a report page as a person would, and prints what it saw as JSON.
"use strict";
const { chromium } = require(process.env.PD_TEST_PLAYWRIGHT);

(async () => {
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-quic"];
  const browser = await chromium.launch({ executablePath: process.env.PD_TEST_CHROMIUM, args });
  const page = await browser.newPage();
  const seen = { errors: [], requests: [] };
  page.on("console", (message) => seen.errors.push(message.text()));
  page.on("pageerror", (error) => seen.errors.push(String(error)));
  page.on("dialog", (dialog) => (seen.errors.push("a dialog opened"), dialog.dismiss()));
  page.on("request", (request) => request.isNavigationRequest() || seen.requests.push(request.url()));
  await page.goto(`file://${process.argv[2]}`);
  const shown = () => page.locator(".call:not([hidden])").count();
  seen.calls = await shown();
  seen.leaks = await page.locator("path.leak").count();
  await page.selectOption("#show", { label: "With a finding" });
  seen.flagged = await shown();
  await page.fill("#search", "PASTE.example");
  seen.found = await shown();
  await page.locator(".finding:not([hidden])").first().click();
  seen.opened = await page.locator(".call:target code").textContent();
  await page.click("#theme");
  seen.scheme = await page.evaluate(() => document.documentElement.style.colorScheme);
  await browser.close();
  console.log(JSON.stringify(seen));
})();
