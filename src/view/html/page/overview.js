// The top of the page, and on the page of many sessions the chart of days and the list of sessions.

const MAX_DAYS = 60;
const LOG_LABELS = { verified: "✓ Log verified", unchecked: "Log not verified", broken: "✗ Log damaged" };

/** @template T @param {T[]} items @param {(item: T) => number} size */
const sum = (items, size) => items.reduce((total, item) => total + size(item), 0);
/** @param {{cost: number | null}[]} parts */
const costOf = (parts) => (parts.some(({ cost }) => cost !== null) ? sum(parts, ({ cost }) => cost ?? 0) : null);

/** A badge with the count of each severity. @param {Finding[]} findings */
function tally(findings) {
  const counts = SEVERITIES.map((level) => ({
    level,
    number: findings.filter((each) => each.severity === level).length,
  }));
  return counts.filter(({ number }) => number).map(({ level, number }) => badge(level, `${digits(number)} ${level}`));
}

/** @param {Session[]} sessions @param {Session | undefined} one */
function renderTitle(sessions, one) {
  const times = sessions.flatMap(({ started, ended }) => [started ?? [], ended ?? []].flat()).sort((a, b) => a - b);
  const [from = null, to = null] = [times[0], times.at(-1)];
  const end = dayOf(from) === dayOf(to) ? clock(to).slice(0, 5) : minute(to);
  const span = minute(from) === minute(to) ? minute(from) : `${minute(from)} to ${end}`;
  const name = one ? (one.project ?? `Session ${one.short}`) : count(sessions.length, "session");
  const bad = sessions.filter(({ log }) => log.state !== "verified");
  const state = bad.some(({ log }) => log.state === "broken") ? "broken" : bad.length ? "unchecked" : "verified";
  const clients = [...new Set(sessions.map(({ client }) => client))].join(", ");
  document.title = `${name} · pd report`;
  fill(
    byId("title"),
    one && page.isMany && set(h("a", "← All sessions"), { href: "#" }),
    h(
      "div.heading",
      h("h1", name),
      sessions.length > 0 && set(badge(state, LOG_LABELS[state]), { title: one?.log.text ?? "" }),
    ),
    h(
      "p.dim",
      sessions.length ? dotted(one && `Session ${one.short}`, clients, times.length > 0 && span) : page.whyNone,
    ),
    firstOf(bad, 3, "log", ({ short, log }) => h(`p.alert.${log.state}`, one ? "" : `Session ${short}: `, log.text)),
  );
  const notes = new Set(
    sessions.flatMap((session) => session.notes.map((note) => (one ? note : note.replace(/ \(\d+ records?\)$/, "")))),
  );
  fill(
    byId("notes"),
    one?.log.state === "verified" && h("p", one.log.text),
    [...notes].map((note) => h("p", `${note}.`)),
    h("p", "Made by pd. Secrets are masked, and times are in your time zone."),
  );
}

/** @param {Session[]} sessions */
function renderCards(sessions) {
  /** @param {string} target @param {string} label @param {Child} figure @param {Child} detail */
  const card = (target, label, figure, detail) =>
    button(
      ".card",
      () => byId(byId(target).hidden ? "sessions" : target).scrollIntoView(),
      h("span.dim", label),
      h("b", figure),
      h("span.dim", detail),
    );
  const open = sessions.flatMap(({ findings }) => findings.filter(needsAttention));
  const keys = new Set(sessions.flatMap(({ secrets }) => secrets.map(({ fingerprint }) => fingerprint))).size;
  const turns = sessions.flatMap((session) => session.turns);
  const files = sum(
    sessions,
    (session) => new Set(session.turns.flatMap(({ changes }) => changes.map(({ path }) => path))).size,
  );
  const agents = sessions.flatMap((session) => session.agents);
  const tokens = sum(agents, ({ input, output }) => input + output);
  const needs = card(
    "attention",
    "Needs you",
    open.length ? count(open.length, "finding") : keys ? count(keys, "key") : "Nothing",
    [
      tally(open),
      keys > 0 && h("span", `${count(keys, "key")} to rotate`),
      !open.length && !keys && "no serious call ran",
    ],
  );
  needs.classList.add(
    worst(open) ?? (keys ? "high" : sessions.some(({ log }) => log.state === "broken") ? "unchecked" : "verified"),
  );
  fill(
    byId("cards"),
    card(
      "story",
      "What happened",
      count(
        sum(sessions, ({ calls }) => calls.length),
        "call",
      ),
      `${count(turns.filter(({ number }) => number).length, "prompt")} · ${count(agents.length - sessions.length, "subagent")}`,
    ),
    needs,
    card(
      "changes",
      "Changed",
      count(files, "file"),
      `in ${count(turns.filter(({ changes }) => changes.length).length, "turn")}`,
    ),
    card("cost", "Cost", dollars(costOf(sessions)), tokens ? count(tokens, "token") : "no tokens recorded"),
  );
}

/** @param {View} view */
function renderDays(view) {
  /** @type {Map<string, {calls: number, findings: Set<Finding>}>} */
  const days = new Map();
  for (const call of page.sessions.flatMap(({ calls }) => calls)) {
    const name = dayOf(call.time);
    const day = days.get(name) ?? { calls: 0, findings: new Set() };
    days.set(name, day);
    day.calls += 1;
    if (call.findings)
      findingsOf(call)
        .filter(needsAttention)
        .forEach((finding) => day.findings.add(finding));
  }
  const shown = [...days]
    .filter(([name]) => name)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .slice(-MAX_DAYS);
  const most = Math.max(...shown.map(([, { calls }]) => calls));
  const chart = h(
    "div.panel.days",
    shown.map(([name, { calls, findings }]) => {
      const bar = h(`i.${worst([...findings]) ?? "clean"}`);
      bar.style.height = `${Math.max(4, (72 * calls) / most)}px`;
      const label = `${name}: ${count(calls, "call")}, ${count(findings.size, "finding")} to look at`;
      const choose = () => {
        go({ ...NO_CHOICE, day: view.day === name ? "" : name });
        byId("days").querySelector(`[data-day="${name}"]`)?.scrollIntoView({ block: "center", inline: "nearest" });
        /** @type {HTMLElement | null} */ (byId("days").querySelector(`[data-day="${name}"]`))?.focus();
      };
      const day = button(".day", choose, h("small", findings.size || ""), bar, h("small.dim", name.slice(5)));
      return set(day, { title: label, "aria-pressed": view.day === name, "data-day": name });
    }),
  );
  fill(
    byId("days"),
    h("h2", "Calls by day ", h("small.dim", "Choose a day to see only its sessions. Colour is its worst finding.")),
    chart,
  );
  chart.scrollLeft = chart.scrollWidth;
}

/** @param {Session[]} sessions */
function renderSessions(sessions) {
  /** @param {Session} session */
  const row = (session) =>
    set(
      h(
        "a.session",
        h(
          "span.what",
          h("b", session.project ?? session.short),
          h("span.cut", session.turns.find(({ prompt }) => prompt)?.prompt ?? ""),
        ),
        h(
          "span.badges",
          tally(session.findings.filter(needsAttention)),
          session.log.state === "broken" && badge("broken", "damaged"),
        ),
        h(
          "span.dim.facts",
          dotted(
            session.short,
            minute(session.started),
            count(session.calls.length, "call"),
            session.cost !== null && dollars(session.cost),
          ),
        ),
      ),
      { href: addressOf({ session: session.id }) },
    );
  fill(byId("sessions"), h("h2", "Sessions"), h("div.panel", firstOf(sessions, 8, "session", row)));
}
