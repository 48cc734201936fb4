// The list of prompts and calls. Only the rows in sight are in the document, so its length does not matter.

const ROW_PX = 36;
/** A row begins this many characters before the part that matters, if that part would be out of sight. */
const LEAD = 12;

/** @type {{rows: (Call | Turn)[], words: string[], namesSessions: boolean, at: number}} */
const list = { rows: [], words: [], namesSessions: false, at: -1 };

/** One line of a call, from shortly before what was searched for or earned a finding. @param {Call} call @param {string[]} words */
function excerpt(call, words) {
  const { session } = call.turn;
  const found = words.map((word) => call.text.search(patternOf(session, word))).find((at) => at >= 0);
  const at = found ?? call.findings?.find(({ mark }) => mark)?.mark?.[0] ?? 0;
  const start = shortened(session, call.text.slice(0, at)).length > 4 * LEAD ? at - LEAD : 0;
  return (start ? "…" : "") + shortened(session, call.text.slice(start, start + 600)).replaceAll("\n", " ↵ ");
}

/** @param {Call} call */
function callRow(call) {
  const severity = severityOf(call);
  const subagent = call.agent ? set(h("span.agent.cut", agentOf(call)), { title: agentOf(call) }) : null;
  return h(
    `div.row.call.${severity ?? "clean"}`,
    h("span.dim.clock", clock(call.time)),
    subagent,
    h("b.tool.cut", call.tool),
    h("code.cut", excerpt(call, list.words)),
    h(
      "span.badges",
      isSerious(severity) && badge(severity ?? ""),
      call.verdict && h("span.verdict", call.verdict),
      call.outcome && badge(call.outcome),
    ),
  );
}

/** @param {Turn} turn */
const promptOf = ({ prompt }) =>
  prompt === null ? "Before the first prompt" : prompt || "The log does not hold this prompt";

/** @param {Turn} turn */
function turnRow(turn) {
  const where = list.namesSessions
    ? `${turn.session.project ?? ""} ${turn.session.short}`
    : turn.number > 0 && `Turn ${turn.number}`;
  return h(
    "div.row.turn",
    where && h("span.dim.cut.where", where),
    h("b.cut", promptOf(turn).slice(0, 300)),
    h(
      "span.dim.size",
      dotted(count(turn.count, "call"), turn.changes.length > 0 && count(turn.changes.length, "file")),
    ),
  );
}

function drawList() {
  const box = byId("list");
  const sheet = box.firstElementChild ?? box.appendChild(h("div.sheet"));
  set(sheet, { style: `height: ${list.rows.length * ROW_PX}px` });
  const first = Math.max(0, Math.floor(box.scrollTop / ROW_PX) - 8);
  fill(
    sheet,
    list.rows.slice(first, first + 48).map((row, offset) => {
      const at = first + offset;
      const element = set(isCall(row) ? callRow(row) : turnRow(row), {
        id: `row${at}`,
        role: "option",
        "aria-selected": at === list.at,
        "aria-posinset": at + 1,
        "aria-setsize": list.rows.length,
        style: `top: ${at * ROW_PX}px`,
      });
      element.addEventListener("click", () => go({ open: keyOf(row) }));
      return element;
    }),
  );
  if (box.querySelector(`#row${list.at}`)) set(box, { "aria-activedescendant": `row${list.at}` });
  else box.removeAttribute("aria-activedescendant");
}

/** @param {(Call | Turn)[]} rows @param {View} view @param {boolean} namesSessions @param {Call | Turn | undefined} open */
function renderList(rows, view, namesSessions, open) {
  const box = byId("list");
  if (rows !== list.rows) box.scrollTop = 0;
  Object.assign(list, { rows, words: wordsOf(view), namesSessions, at: open ? rows.indexOf(open) : -1 });
  box.hidden = rows.length === 0;
  drawList();
  if (list.at < 0) return;
  box.scrollTop = Math.min(
    Math.max(0, list.at - 1) * ROW_PX,
    Math.max(box.scrollTop, (list.at + 2) * ROW_PX - box.clientHeight),
  );
  drawList();
}

/** @param {KeyboardEvent} event */
function moveInList(event) {
  const screen = Math.floor(byId("list").clientHeight / ROW_PX);
  /** @type {Record<string, number>} */
  const steps = {
    ArrowDown: 1,
    j: 1,
    ArrowUp: -1,
    k: -1,
    PageDown: screen,
    PageUp: -screen,
    End: Infinity,
    Home: -Infinity,
    Enter: 0,
    " ": 0,
  };
  const step = steps[event.key];
  if (step === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  const row = list.rows[Math.max(0, Math.min(list.rows.length - 1, list.at + step))];
  if (row) go({ open: keyOf(row) }, list.at >= 0);
  if (step === 0) byId("details").focus();
}
