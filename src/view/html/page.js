"use strict";
const [search, show, theme] = ["search", "show", "theme"].map((id) => document.getElementById(id));
const calls = [...document.querySelectorAll(".call")].map((row) => [row, row.textContent.toLowerCase()]);
const linked = document.querySelectorAll("[data-call]");

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const [row, text] of calls) {
    row.hidden = !words.every((word) => text.includes(word)) || (show.value !== "" && !row.matches(show.value));
  }
  for (const element of linked) {
    const out = document.getElementById(element.dataset.call).hidden;
    if (element.matches(".bar")) element.classList.toggle("faded", out);
    else element.hidden = out;
  }
}

search.addEventListener("input", filter);
show.addEventListener("change", filter);
theme.addEventListener("click", () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});
document.addEventListener("click", ({ target }) => {
  const bar = target.closest(".bar");
  if (bar) location.hash = bar.dataset.call;
});
