// The page's data, as data.rs writes it, and what data.js adds to it. Times are milliseconds since 1970.

type Severity = "critical" | "high" | "low" | "review" | "info";
type Child = Node | string | number | null | undefined | false | Child[];
interface ShellCommand {
  label: string;
  line: string;
}
interface Page {
  isMany: boolean;
  whyNone: string;
  sessions: Session[];
}

interface Session {
  id: string;
  short: string;
  /** The project as a person would write it, and `root`, its absolute path. */
  project: string | null;
  root: string | null;
  home: string | null;
  client: string;
  started: number | null;
  ended: number | null;
  cost: number | null;
  log: { state: "verified" | "unchecked" | "broken"; text: string };
  notes: string[];
  agents: Agent[];
  findings: Finding[];
  secrets: Secret[];
  /** In order. Each has the next `count` calls. */
  turns: Turn[];
  calls: Call[];
  restores: ShellCommand[];
  /** Whether undo saved the session's files. */
  wasSaved: boolean;
}

interface Agent {
  name: string;
  brief: string | null;
  input: number;
  output: number;
  cost: number | null;
}
interface Secret {
  title: string;
  fingerprint: string;
  source: string;
  sentTo: string[];
  revokeAt: string | null;
}

interface Finding {
  id: string;
  rule: string;
  severity: Severity;
  summary: string;
  meaning: string;
  agent: number;
  hasHappened: boolean;
  gate: string | null;
  opinion: string | null;
  dismissal: string | null;
  commands: ShellCommand[];
  // Added by data.js:
  session: Session;
  calls: Call[];
}

interface Turn {
  number: number;
  time: number | null;
  /** Null before the first prompt, and empty if the log holds no text. */
  prompt: string | null;
  count: number;
  changes: Change[];
  undo: string | null;
  // Added by data.js:
  session: Session;
  calls: Call[];
}

interface Change {
  path: string;
  status: "added" | "modified" | "deleted";
  /** How many were added and removed. */
  lines?: [number, number] | null;
  diff?: string | null;
  note?: string | null;
}

interface Call {
  seq: number;
  time: number | null;
  took?: number;
  agent?: number;
  tool: string;
  text: string;
  /** Absent for a call that ran. */
  outcome?: "failed" | "refused" | "unknown";
  why?: string;
  verdict?: "denied" | "asked" | "would deny" | "would ask";
  effects?: string[];
  /** `mark` is a range of `text`, and `from` the seq of the call that read what this one leaks. */
  findings?: { index: number; mark: [number, number] | null; from: number | null }[];
  // Added by data.js:
  turn: Turn;
}

/** All that the reader has chosen. It is kept in the address, and an empty text means no choice. */
interface View {
  session: string;
  day: string;
  q: string;
  show: string;
  finding: string;
  agent: string;
  open: string;
}
