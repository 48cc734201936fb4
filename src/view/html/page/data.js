// Reads the page's data, links its parts, and finds the calls that a view asks for.

/** @type {Page} */
let page = { isMany: false, whyNone: "", sessions: [] };
/** @type {Severity[]} */
const SEVERITIES = ["critical", "high", "low", "review", "info"];

/** The data of a long page is gzipped and in base64. @param {string} text */
async function unpacked(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function loadPage() {
  const text = byId("data").textContent ?? "";
  page = JSON.parse(text.startsWith("{") ? text : await unpacked(text));
  page.sessions.forEach(link);
}

/** @param {Session} session */
function link(session) {
  session.findings.forEach((finding) => Object.assign(finding, { session, calls: [] }));
  let next = 0;
  for (const turn of session.turns) {
    Object.assign(turn, { session, calls: session.calls.slice(next, (next += turn.count)) });
    for (const call of turn.calls) {
      call.turn = turn;
      if (call.findings) findingsOf(call).forEach((finding) => finding.calls.push(call));
    }
  }
}

/** @param {Call} call */
function findingsOf(call) {
  return (call.findings ?? []).flatMap(({ index }) => call.turn.session.findings[index] ?? []);
}

/** The worst severity that is not dismissed. @param {Finding[]} findings */
const worst = (findings) =>
  SEVERITIES.find((level) => findings.some((each) => each.severity === level && !each.dismissal));
/** @param {Call} call */
const severityOf = (call) => call.findings && worst(findingsOf(call));
/** @param {Severity | undefined} severity */
const isSerious = (severity) => severity === "critical" || severity === "high";
/** @param {Finding} finding */
const needsAttention = (finding) => finding.hasHappened && !finding.dismissal && isSerious(finding.severity);
/** @param {Call} call */
const agentOf = (call) => call.turn.session.agents[call.agent ?? 0]?.name ?? "";
/** @param {Call | Turn} row @returns {row is Call} */
const isCall = (row) => "seq" in row;
/** @param {Call | Turn} row */
const keyOf = (row) => (isCall(row) ? `${row.turn.session.id}/${row.seq}` : `${row.session.id}/turn${row.number}`);

/** The call or turn with this key. @param {string} key */
function rowOf(key) {
  const [id, name = ""] = key.split(/\/(?=[^/]*$)/);
  const session = page.sessions.find((each) => each.id === id);
  const number = Number(name.replace("turn", ""));
  return name.startsWith("turn")
    ? session?.turns.find((turn) => turn.number === number)
    : session?.calls.find((call) => call.seq === number);
}

/** A text with the project's and the home's paths shortened. @param {Session} session @param {string} text */
function shortened({ root, home }, text) {
  const inProject = root && root !== "/" ? text.replaceAll(`${root}/`, "") : text;
  return home && home !== "/" ? inProject.replaceAll(`${home}/`, "~/") : inProject;
}

/** @type {Record<string, (call: Call) => unknown>} */
const KINDS = {
  finding: (call) => call.findings,
  serious: (call) => isSerious(severityOf(call)),
  verdict: (call) => call.verdict,
  failed: (call) => call.outcome === "failed" || call.outcome === "refused",
};

/** A test for whether a text holds this word, in any letter case. @param {Session} session @param {string} word */
function patternOf(session, word) {
  const spellings = word.startsWith("~/") && session.home ? [word, session.home + word.slice(1)] : [word];
  return new RegExp(
    spellings.map((each) => each.replace(/[^\p{L}\p{N}]/gu, (sign) => (sign > "\x7f" ? sign : `\\${sign}`))).join("|"),
    "i",
  );
}

/** A test for whether all that is known of a call holds this word. @param {Session} session @param {RegExp} word */
function callTest(session, word) {
  /** @param {string | null | undefined} text */
  const holds = (text) => Boolean(text && word.test(text));
  const findings = session.findings.map((each) => [each.id, each.severity, each.rule, each.summary].some(holds));
  const agents = session.agents.map((agent) => holds(agent.name));
  const hasRun = holds("ran");
  /** @param {Call} call */
  return (call) =>
    holds(call.text) ||
    holds(call.tool) ||
    (call.outcome ? holds(call.outcome) : hasRun) ||
    holds(call.verdict) ||
    agents[call.agent ?? 0] ||
    call.effects?.some(holds) ||
    call.findings?.some(({ index }) => findings[index]);
}

/** @param {View} view */
const wordsOf = (view) => view.q.split(/\s+/).filter(Boolean);

/** The rows of the list: each turn with something to show, and then its calls. @param {Session[]} sessions @param {View} view */
function rowsOf(sessions, view) {
  /** @type {(Call | Turn)[]} */
  const rows = [];
  const [from, to] = ["T00:00", "T24:00"].map((time) => new Date(view.day + time).getTime());
  /** @param {{time: number | null}} row */
  const isOnDay = ({ time }) => !view.day || (time !== null && time >= Number(from) && time < Number(to));
  for (const session of sessions) {
    const words = wordsOf(view).map((word) => patternOf(session, word));
    /** @type {((call: Call) => unknown)[]} */
    const tests = Object.hasOwn(KINDS, view.show) ? [KINDS[view.show] ?? Boolean] : [];
    if (view.agent) tests.push((call) => agentOf(call) === view.agent);
    if (view.finding) tests.push((call) => findingsOf(call).some(({ id }) => id === view.finding));
    const takesPrompts = tests.length === 0;
    tests.push(...words.map((word) => callTest(session, word)), ...(view.day ? [isOnDay] : []));
    for (const turn of session.turns) {
      const calls = tests.reduce((left, test) => left.filter(test), turn.calls);
      if (calls.length || (takesPrompts && isOnDay(turn) && words.every((word) => word.test(turn.prompt ?? ""))))
        rows.push(turn);
      for (const call of calls) rows.push(call);
    }
  }
  return rows;
}
