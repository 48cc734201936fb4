// Draws the page for the view in the address, and listens to its controls.

const search = /** @type {HTMLInputElement} */ (byId("search"));
const kinds = /** @type {HTMLSelectElement} */ (byId("show"));
/** What was last drawn, so that choosing a row does not draw the rest again. @type {{scope?: string, filter?: string, session?: Session}} */
const drawn = {};

/** @param {View} view @param {number} calls @param {number} all */
function renderTools(view, calls, all) {
  /** @type {[keyof View, string][]} */
  const chips = [
    ["finding", `Finding ${view.finding}`],
    ["agent", view.agent],
    ["day", view.day],
  ];
  fill(
    byId("chips"),
    chips
      .filter(([name]) => view[name])
      .map(([name, label]) =>
        set(
          button(".chip", () => go({ [name]: "" }), `${label} ×`),
          { "aria-label": `Remove the filter ${label}` },
        ),
      ),
  );
  byId("count").textContent = calls === all ? count(all, "call") : `${digits(calls)} of ${count(all, "call")}`;
  if (search.value !== view.q) search.value = view.q;
  kinds.value = view.show;
}

function render() {
  const view = currentView();
  const one = page.sessions.find(({ id }) => !page.isMany || id === view.session);
  const sessions = one
    ? [one]
    : page.sessions.filter(({ calls }) => !view.day || calls.some(({ time }) => dayOf(time) === view.day));
  // A search hides what stands above the list, so that its matches are in sight.
  const [hasAny, isBrowsing] = [page.sessions.length > 0, page.sessions.length > 0 && !view.q];
  const shown = {
    cards: isBrowsing,
    attention: isBrowsing,
    days: isBrowsing && !one,
    sessions: isBrowsing && !one,
    story: hasAny,
    timeline: one?.calls.length && !view.q,
    changes: one,
    cost: one,
  };
  Object.entries(shown).forEach(([id, isShown]) => (byId(id).hidden = !isShown));

  const scope = JSON.stringify([one?.id, view.day]);
  if (scope !== drawn.scope) {
    renderTitle(sessions, one);
    renderCards(sessions);
    renderAttention(sessions, !one);
    if (one) {
      renderChanges(one);
      renderCost(one);
    } else {
      renderDays(view);
      renderSessions(sessions);
    }
  }
  const filter = JSON.stringify({ ...view, open: "" });
  const rows = filter === drawn.filter ? list.rows : rowsOf(sessions, view);
  const [open, calls, all] = [
    view.open ? rowOf(view.open) : undefined,
    sum(rows, (row) => Number(isCall(row))),
    sum(sessions, (session) => session.calls.length),
  ];
  renderTools(view, calls, all);
  renderList(rows, view, !one, open);
  renderDetails(open, !one);
  if (one && shown.timeline) renderTimeline(one, calls < all ? rows : undefined, open);
  if (drawn.session !== one) (open ? byId("story") : document.documentElement).scrollIntoView();
  Object.assign(drawn, { scope, filter, session: one });
}

search.addEventListener("input", () => {
  go({ q: search.value, finding: "", open: "" }, Boolean(currentView().q));
  scrollTo(0, 0);
});
kinds.addEventListener("change", () => go({ show: kinds.value }));
byId("list").addEventListener("scroll", drawList);
byId("list").addEventListener("keydown", moveInList);
byId("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && currentView().open) closeDetails();
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
addEventListener("popstate", render);
addEventListener("resize", drawTimeline);
void loadPage().then(render);
