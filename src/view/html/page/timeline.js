// A session's calls on a time line, with a lane for each agent. Calls that are too close to tell apart share a bar.

const SLOT_PX = 8;
const LANE_PX = 44;
const AXIS_PX = 22;
const MAX_LANES = 8;
const MAX_LEAKS = 40;
/** Pauses are drawn within these lengths, so that a long one does not squeeze the rest. */
const [SHORTEST_MS, LONGEST_MS] = [400, 20000];

/** @type {{session?: Session, starts: number[], length: number, from: number, to: number, matches?: Set<Call | Turn>, open?: Call | Turn}} */
let line = { starts: [], length: 1, from: 0, to: 1 };

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Child} [child] */
function shape(tag, attributes, child) {
  const element = set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  append(element, child);
  return element;
}

/** Shows `factor` times as much time, with the point at the fraction `pivot` of the width held still. @param {number} factor */
function zoom(factor, pivot = 0.5, shift = 0) {
  const before = line.to - line.from;
  const span = Math.min(line.length, Math.max(8 * SHORTEST_MS, before * factor));
  line.from = Math.max(0, Math.min(line.length - span, line.from + (before - span) * pivot + before * shift));
  line.to = line.from + span;
  drawTimeline();
}

/** @param {Session} session */
function buildTimeline(session) {
  let now = 0;
  const starts = session.calls.map(({ time }, index) => {
    const wait = (time ?? 0) - (session.calls[index - 1]?.time ?? 0);
    return index ? (now += Math.min(LONGEST_MS, Math.max(SHORTEST_MS, wait))) : 0;
  });
  const length = now * 1.02 + 2 * SHORTEST_MS;
  line = { session, starts, length, from: 0, to: length };
  const canvas = set(h("div.canvas"), { id: "canvas" });
  canvas.addEventListener("wheel", (event) => {
    const isZoom = event.ctrlKey || event.metaKey;
    if (!isZoom && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    event.preventDefault();
    zoom(isZoom ? 1.005 ** event.deltaY : 1, event.offsetX / canvas.clientWidth, event.deltaX / canvas.clientWidth);
  });
  let lastX = 0;
  canvas.addEventListener("pointerdown", (event) => (lastX = event.clientX));
  canvas.addEventListener("pointermove", (event) => {
    if (!event.buttons || Math.abs(event.clientX - lastX) < 4) return;
    canvas.setPointerCapture(event.pointerId);
    zoom(1, 0, (lastX - event.clientX) / canvas.clientWidth);
    lastX = event.clientX;
  });
  /** @type {[string, string, () => void][]} */
  const controls = [
    ["←", "Earlier", () => zoom(1, 0, -0.5)],
    ["→", "Later", () => zoom(1, 0, 0.5)],
    ["+", "Zoom in", () => zoom(0.5)],
    ["−", "Zoom out", () => zoom(2)],
    ["Fit", "Fit the whole session", () => zoom(Infinity)],
  ];
  const keys = [
    ["clean", "call"],
    ["low", "minor"],
    ["high", "high"],
    ["critical", "critical"],
    ["hollow", "did not run, or failed"],
    ["dashes", "path of a leak"],
  ];
  fill(
    byId("timeline"),
    canvas,
    h(
      "div.under",
      h(
        "span.dim.key",
        keys.map(([kind, name]) => h("span", h(`i.${kind}`), name)),
      ),
      h(
        "span.zoom",
        controls.map(([text, label, action]) => set(button("", action, text), { "aria-label": label, title: label })),
      ),
    ),
  );
}

/** A lane for each agent or, if there are too many, for each type of agent. @param {Session} session */
function lanesOf({ agents }) {
  const labels = agents.map(({ name }) => (agents.length > MAX_LANES ? name.replace(/ \(.*/, "") : name));
  const groups = [...Map.groupBy(labels, (label) => label)];
  const names = groups.map(([label, all]) => (all.length > 1 ? `${label} × ${digits(all.length)}` : label));
  if (names.length > MAX_LANES) names.splice(MAX_LANES - 1, Infinity, "other agents");
  const places = new Map(groups.map(([label], lane) => [label, Math.min(MAX_LANES - 1, lane)]));
  return { names, ofAgent: labels.map((label) => places.get(label)) };
}

function drawTimeline() {
  const { session, starts, from, to, matches, open } = line;
  if (!session || byId("timeline").hidden) return;
  const width = byId("canvas").clientWidth;
  const { names, ofAgent } = lanesOf(session);
  const lanes = names.length;
  const height = AXIS_PX + lanes * LANE_PX;
  /** @param {number} index */
  const x = (index) => 8 + (((starts[index] ?? 0) - from) / (to - from)) * (width - 24);
  /** @param {Call} call */
  const laneOf = (call) => ofAgent[call.agent ?? 0] ?? 0;
  /** @param {Call} call */
  const middle = (call) => AXIS_PX + laneOf(call) * LANE_PX + 29;
  /** @type {Map<number, {left: number, first: Call, calls: Call[]}>} */
  const slots = new Map();
  /** @type {Element[]} */
  const behind = [];
  /** @type {Element[]} */
  const leaks = [];
  let lastLabel = -Infinity;
  session.calls.forEach((call, index) => {
    const left = x(index);
    for (const { from: seq } of call.findings ?? []) {
      const origin = seq && leaks.length < MAX_LEAKS ? session.calls.findIndex((each) => each.seq === seq) : -1;
      const source = session.calls[origin];
      if (!source || source === call || left < 0 || x(origin) > width) continue;
      const [x1, y1, x2, y2] = [x(origin) + 3, middle(source), left + 3, middle(call)];
      const peak = Math.min(y1, y2) - 30;
      leaks.push(shape("path", { class: "leak", d: `M${x1} ${y1}C${x1} ${peak} ${x2} ${peak} ${x2} ${y2}` }));
    }
    if (left < 0 || left > width - SLOT_PX) return;
    if (left - lastLabel > 120 && left < width - 60) {
      lastLabel = left;
      behind.push(
        shape("line", { class: "tick", x1: left, x2: left, y1: AXIS_PX - 4, y2: height }),
        shape("text", { class: "time", x: left, y: 14 }, clock(call.time)),
      );
    }
    const key = Math.floor(left / SLOT_PX) * MAX_LANES + laneOf(call);
    const slot = slots.get(key) ?? { left: Math.floor(left / SLOT_PX) * SLOT_PX, first: call, calls: [] };
    slots.set(key, slot);
    slot.calls.push(call);
  });
  const bars = [...slots.values()].map(({ left, first, calls }) => {
    const severity = worst(calls.filter((call) => call.findings).flatMap(findingsOf));
    const lead = calls.find((call) => severity && severityOf(call) === severity) ?? first;
    const took = calls.length === 1 ? (Math.min(LONGEST_MS, first.took ?? 0) / (to - from)) * width : 0;
    const tall = isSerious(severity) ? 22 : 14;
    const classes = [
      "bar",
      severity ?? "clean",
      calls.every((call) => call.outcome && call.outcome !== "unknown") && "hollow",
      matches && !calls.some((call) => matches.has(call)) && "faded",
      open && isCall(open) && calls.includes(open) && "open",
    ];
    const title =
      calls.length > 1
        ? `${count(calls.length, "call")}: choose to zoom in`
        : `${first.tool} ${first.text.slice(0, 200)}`;
    const bar = shape(
      "rect",
      {
        class: classes.filter(Boolean).join(" "),
        x: left,
        y: middle(first) - tall / 2,
        width: Math.max(slots.size * 6 * SLOT_PX < width ? 2 * SLOT_PX : SLOT_PX - 2, took),
        height: tall,
        rx: 2,
      },
      shape("title", {}, title),
    );
    bar.addEventListener("click", () => {
      if (calls.length > 1) zoom(0.1, left / width);
      go({
        ...(matches?.has(lead) === false ? { q: "", show: "", finding: "", agent: "", day: "" } : {}),
        open: keyOf(lead),
      });
    });
    return bar;
  });
  fill(
    byId("canvas"),
    shape(
      "svg",
      { width, height, role: "img", "aria-label": "The calls over time, by agent. The list below has the same calls." },
      [
        names.map((_, lane) =>
          shape("rect", {
            class: lane % 2 ? "lane odd" : "lane",
            x: 0,
            y: AXIS_PX + lane * LANE_PX,
            width,
            height: LANE_PX,
          }),
        ),
        behind,
        names.map((name, lane) => shape("text", { class: "name", x: 8, y: AXIS_PX + lane * LANE_PX + 13 }, name)),
        leaks,
        bars,
      ],
    ),
  );
}

/** @param {Session} session @param {(Call | Turn)[] | undefined} matches @param {Call | Turn | undefined} open */
function renderTimeline(session, matches, open) {
  if (line.session !== session) buildTimeline(session);
  const start = open && open !== line.open && isCall(open) ? line.starts[session.calls.indexOf(open)] : undefined;
  Object.assign(line, { matches: matches && new Set(matches), open });
  const isOutside = start !== undefined && (start < line.from || start > line.to);
  zoom(1, 0, isOutside ? (start - line.from) / (line.to - line.from) - 0.5 : 0);
}
