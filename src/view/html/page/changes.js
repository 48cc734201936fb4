// What each turn changed, and what each agent cost.

/** @type {Record<string, string>} */
const DIFF_LINES = { "+": ".added", "-": ".deleted", "@": ".dim" };
/** The table lists the dearest agents, and sums up the rest. */
const MAX_AGENTS = 25;

/** @param {Change} change */
function changeRow({ path, status, lines, diff, note }) {
  const head = [
    badge(status, status === "modified" ? "changed" : status),
    h("code", path),
    note && h("small.dim", note),
    lines && h("span.lines", h("span.added", `+${lines[0]}`), " ", h("span.deleted", `−${lines[1]}`)),
  ];
  if (!diff) return h("div.file", head);
  const details = h("details", h("summary.file", head));
  const text = () =>
    h(
      "pre.diff",
      diff
        .trimEnd()
        .split("\n")
        .map((each) => h(`span${DIFF_LINES[each.charAt(0)] ?? ""}`, `${each}\n`)),
    );
  details.addEventListener("toggle", () => details.append(set(text(), { tabindex: 0 })), { once: true });
  return details;
}

/** @param {Turn} turn */
const changesOf = (turn) => [
  firstOf(turn.changes, 8, "file", changeRow),
  turn.undo && copyable({ label: "Undo this turn", line: turn.undo }),
];

/** @param {Session} session */
function renderChanges(session) {
  const turns = session.turns.filter(({ changes }) => changes.length);
  /** @param {Turn} turn */
  const block = (turn) =>
    h(
      "div.padded",
      h("p.cut", h("span.dim", turn.number ? `Turn ${turn.number}  ` : ""), h("b", promptOf(turn).slice(0, 300))),
      changesOf(turn),
    );
  const note = session.wasSaved ? "" : "Undo was off, so these are the files that the calls named.";
  fill(
    byId("changes"),
    h("h2", "What changed ", h("small.dim", turns.length > 0 && note)),
    h(
      "div.panel",
      turns.length ? firstOf(turns, 4, "turn", block) : h("p.empty", "The log shows no change to a file."),
    ),
  );
}

/** @param {Session} session */
function renderCost({ agents, calls }) {
  const counts = agents.map(() => 0);
  calls.forEach(({ agent = 0 }) => (counts[agent] = (counts[agent] ?? 0) + 1));
  /** @param {Child} name @param {number} made @param {Agent[]} of */
  const row = (name, made, of) =>
    h(
      "tr",
      set(h("th", name), { scope: "row" }),
      h("td", digits(made)),
      [sum(of, ({ input }) => input), sum(of, ({ output }) => output)].map((tokens) =>
        h("td.tokens", tokens ? digits(tokens) : "–"),
      ),
      h("td", dollars(costOf(of))),
    );
  const all = agents.map((agent, index) => ({ agent, made: counts[index] ?? 0 }));
  if (all.length > MAX_AGENTS) all.sort((a, b) => (b.agent.cost ?? 0) - (a.agent.cost ?? 0) || b.made - a.made);
  const rows = all
    .slice(0, MAX_AGENTS)
    .map(({ agent, made }) =>
      row(
        [
          button(".link", () => goToCalls({ agent: agent.name }), agent.name),
          agent.brief && h("small.dim.cut", agent.brief.slice(0, 300)),
        ],
        made,
        [agent],
      ),
    );
  const rest = all.slice(MAX_AGENTS);
  if (rest.length)
    rows.push(
      row(
        count(rest.length, "more agent"),
        sum(rest, ({ made }) => made),
        rest.map(({ agent }) => agent),
      ),
    );
  fill(
    byId("cost"),
    h("h2", "What it cost"),
    h(
      "div.panel",
      h(
        "table",
        h(
          "thead",
          h(
            "tr",
            h("th", "Agent"),
            h("th", "Calls"),
            h("th.tokens", "Tokens in"),
            h("th.tokens", "Tokens out"),
            h("th", "Cost"),
          ),
        ),
        h("tbody", rows),
        agents.length > 1 && h("tfoot", row("In all", calls.length, agents)),
      ),
    ),
  );
}
