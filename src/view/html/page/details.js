// All that is known of the chosen call or turn.

const OUTCOMES = {
  ran: "The call ran",
  failed: "The call failed",
  refused: "The call did not run",
  unknown: "The log does not say how the call ended",
};
const VERDICTS = {
  denied: "The gate denied it.",
  asked: "The gate asked the user first.",
  "would deny": "pd let it pass at the time. With the gate on, today's rules would deny it.",
  "would ask": "pd let it pass at the time. With the gate on, today's rules would ask first.",
};

/** A call's whole text, with the parts that earned its findings marked. @param {Call} call */
function marked(call) {
  const marks = (call.findings ?? []).flatMap(({ mark }) => (mark ? [mark] : [])).sort((a, b) => a[0] - b[0]);
  let done = 0;
  const parts = marks.map(
    ([start, end]) =>
      end > done && [call.text.slice(done, start), h("mark", call.text.slice(Math.max(start, done), (done = end)))],
  );
  return set(h("pre.whole", parts, call.text.slice(done)), { tabindex: 0 });
}

/** @param {Finding} finding @param {Call} call */
function findingDetails(finding, call) {
  const seq = call.findings?.find(({ index }) => finding.session.findings[index] === finding)?.from;
  const source = finding.session.calls.find((each) => each.seq === seq && each !== call);
  return h(
    `div.earned.${finding.severity}`,
    h("p", badge(finding.severity), " ", h("b", finding.summary)),
    h(
      "p.dim",
      finding.meaning.split("`").map((part, index) => (index % 2 ? h("code", part) : part)),
    ),
    [finding.opinion, finding.dismissal].map((text) => text && h("p", text)),
    h("p.dim", dotted(finding.rule, finding.id)),
    source && button(".link", () => goToCalls({ open: keyOf(source) }), "Go to where the data was read"),
    finding.calls.length > 1 &&
      button(
        ".link",
        () => goToCalls({ finding: finding.id, open: keyOf(call) }),
        `List its ${count(finding.calls.length, "call")}`,
      ),
    finding.commands.map(copyable),
  );
}

/** @param {Call} call */
function callDetails(call) {
  const { session, number } = call.turn;
  const outcome = call.outcome ?? "ran";
  return [
    h("h3", call.tool, " ", badge(outcome)),
    h(
      "p.dim",
      dotted(
        `${dayOf(call.time)} ${clock(call.time)}`,
        agentOf(call),
        number > 0 && `turn ${number}`,
        call.took !== undefined && duration(call.took),
      ),
    ),
    call.text ? marked(call) : h("p.dim", "The log holds no text of this call."),
    h("p", OUTCOMES[outcome], call.why ? `: ${call.why}. ` : ". ", call.verdict && VERDICTS[call.verdict]),
    findingsOf(call).map((finding) => findingDetails(finding, call)),
    call.effects && [
      h("h4", "What it does"),
      h(
        "div.effects",
        firstOf(call.effects, 12, "effect", (effect) => h("p", shortened(session, effect))),
      ),
    ],
  ];
}

/** @param {Turn} turn */
function turnDetails(turn) {
  return [
    h("h3", turn.number ? `Turn ${turn.number}` : "Before the first prompt"),
    h("p.dim", dotted(minute(turn.time), count(turn.count, "call"))),
    turn.prompt && set(h("pre.whole.prose", turn.prompt), { tabindex: 0 }),
    turn.changes.length > 0 && [h("h4", "Files changed"), changesOf(turn)],
  ];
}

function closeDetails() {
  go({ open: "" });
  byId("list").focus({ preventScroll: true });
}

/** @param {Call | Turn | undefined} open @param {boolean} namesSession */
function renderDetails(open, namesSession) {
  const box = byId("details");
  box.classList.toggle("open", Boolean(open));
  if (!open)
    return fill(
      box,
      h(
        "p.empty",
        list.rows.length
          ? "Choose a call or a prompt to see all of it. The arrow keys move through the list."
          : "There is no call to show.",
      ),
    );
  const session = isCall(open) ? open.turn.session : open.session;
  fill(
    box,
    set(button(".close", closeDetails, "×"), { "aria-label": "Close the details" }),
    isCall(open) ? callDetails(open) : turnDetails(open),
    namesSession &&
      h(
        "p",
        set(h("a", `Open session ${session.short}`), { href: addressOf({ session: session.id, open: keyOf(open) }) }),
      ),
  );
  box.scrollTop = 0;
  const [text, mark] = [box.querySelector("pre"), box.querySelector("mark")];
  if (text && mark) text.scrollTop = mark.offsetTop - text.clientHeight / 2;
}
