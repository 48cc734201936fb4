// What needs the reader: the findings, the keys to rotate, and commits that can be restored.

/** @param {Finding} finding @param {boolean} namesSession */
function findingRow(finding, namesSession) {
  const { session, calls } = finding;
  const show = () => goToCalls({ finding: calls.length > 1 ? finding.id : "", open: calls[0] ? keyOf(calls[0]) : "" });
  const facts = dotted(
    namesSession && (session.project ?? session.short),
    (namesSession ? minute : clock)(calls[0]?.time ?? null),
    finding.agent > 0 && session.agents[finding.agent]?.name,
    calls.length > 1 && count(calls.length, "call"),
    finding.dismissal ?? finding.gate,
  );
  const call = calls[0] && h("code.cut", excerpt(calls[0], []));
  return button(
    ".finding",
    show,
    badge(finding.severity),
    h("span.what", h("span", finding.summary), h("span.evidence", call, h("small.dim", facts))),
  );
}

/** @param {Secret} secret */
function secretRow({ title, source, sentTo, revokeAt }) {
  const fate = sentTo.length ? `was sent to ${sentTo.join(", ")}` : "reached the model";
  return h(
    "div.finding",
    sentTo.length ? badge("critical", "sent") : badge("high", "seen"),
    h(
      "span.what",
      h("span", h("b", title), ` ${fate}`),
      h("small.dim.cut", `from ${source}`),
      revokeAt && h("small", `Revoke it at ${revokeAt}`),
    ),
  );
}

/** @param {Session[]} sessions @param {boolean} namesSessions */
function renderAttention(sessions, namesSessions) {
  const all = sessions.flatMap(({ findings }) => findings);
  all.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  /** @param {Finding[]} findings */
  const rows = (findings) => firstOf(findings, 5, "finding", (finding) => findingRow(finding, namesSessions));
  /** @param {string} title @param {Finding[]} findings */
  const folded = (title, findings) =>
    findings.length > 0 && h("details", h("summary", `${title} `, h("span.badges", tally(findings))), rows(findings));
  const open = all.filter((finding) => !finding.dismissal);
  const secrets = new Map(
    sessions
      .flatMap((session) => session.secrets)
      .sort((a, b) => a.sentTo.length - b.sentTo.length)
      .map((each) => [each.fingerprint, each]),
  );
  const restores = sessions.flatMap((session) => session.restores);
  const isWhole = sessions.every(({ log }) => log.state !== "broken");
  fill(
    byId("attention"),
    h("h2", "What needs you"),
    h(
      "div.sides",
      h(
        "div.panel",
        all.some(needsAttention)
          ? rows(all.filter(needsAttention))
          : h("p.empty", `No call with a serious finding ran${isWhole ? "" : ", in the records that are there"}.`),
        folded(
          "Stopped or failed",
          open.filter((finding) => !finding.hasHappened),
        ),
        folded(
          "Minor",
          open.filter((finding) => finding.hasHappened && !isSerious(finding.severity)),
        ),
        folded(
          "Dismissed",
          all.filter((finding) => finding.dismissal),
        ),
      ),
      (secrets.size > 0 || restores.length > 0) &&
        h(
          "div.panel",
          secrets.size > 0 && [
            h("h3", "Keys to rotate"),
            firstOf(
              [...secrets.values()].sort((a, b) => b.sentTo.length - a.sentTo.length),
              5,
              "key",
              secretRow,
            ),
          ],
          restores.length > 0 && [
            h("h3", "Commits that can be restored"),
            h("div.padded", firstOf(restores, 3, "commit", copyable)),
          ],
        ),
    ),
  );
}
