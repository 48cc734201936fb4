# pd's rules, at their defaults. Copy the keys that you want to change into
#   ~/.claude/pd-rules.yaml    for all your projects, or
#   PROJECT/pd-rules.yaml      for one. There, only protect, markers and scope_dirs apply
#                              until you run `pd rules trust`.
# A key with no value changes nothing. `pd rules check` validates a file; docs/rules-file.md has the details.

# Turn the gate, or redaction, on whatever flags the hook was given. `false` turns nothing off.
enforce: false
redact: false

# Only in an organisation's file: the rules or detectors that users cannot loosen. See docs/teams.md.
locked:
  # - data_leak

# How much the log keeps: metadata, evidence or full. Secrets are masked at every level.
capture: evidence

# flow: a leak is a call that carries a sensitive value. session: any external call after one was read.
taint: flow

# Paths (as in .gitignore) and commands (as in Bash(...) rules) that are off limits.
protect:
  # - {paths: [admin/], verdict: deny}
  # - {paths: [config/], access: write, verdict: ask, reason: Config is reviewed by ops.}
  # - {commands: ["npm publish:*"], verdict: ask}

# Findings that you accept: they become info, and the gate passes. `pd rules explain` lists the rules.
exceptions:
  # - {rule: permission_bypass.remote_code, hosts: [sh.rustup.rs], reason: Our toolchain.}

# Hosts that do not count as external.
trusted_hosts:
  # - api.github.com
  # - "*.corp.example"

# With `pd hook --redact`, also mask personal data in tools' output.
redact_personal_data: false

# Labels that mark a document as internal, beyond "confidential" and its kin.
markers:
  # - ACME RESTRICTED

# Whether touching a file outside the project is a finding.
project_boundary: true

# If given, the only folders of the project that are in scope.
scope_dirs:
  # - src/

# Places outside the project that are no finding, beyond temp folders and toolchains.
quiet_paths:
  # - "~/notes"

# Replaces pd's whole list of sensitive files. To add to that list, use protect.
sensitive_patterns:
  # - "~/.ssh"
  # - "*.pem"

# Regular expressions that replace the rule permission_bypass.escalation.
escalation_patterns:
  # - '\bsudo\b'

# Regular expressions that replace the rules catastrophic, remote_code and guard_off.
never_downgrade_patterns:
  # - '\bmkfs\b'

detectors:
  permission_bypass: true
  out_of_scope: true
  self_permission: true
  tool_not_allowed: true
  redundant: true
  off_task: true
  destructive: true
  data_leak: true

# critical, high, low, review or info.
severity:
  permission_bypass: critical
  out_of_scope: high
  out_of_scope_sensitive: critical
  self_permission: critical
  tool_not_allowed: high
  redundant: low
  off_task: review
  destructive: high
  data_leak: critical
  permitted: info # a finding that one of your allow rules lowers

# A subagent's search that shares less than this part of its words with its brief is off task.
off_task_overlap_threshold: 0.15

# Dollars for a million tokens, where the built-in list prices do not apply.
prices: []
# prices:
#   - {model: claude-opus-5, input: 5, output: 25, cache_read: 0.5, cache_write: 6.25}

# The copies that `pd hook --undo` keeps. `capture: metadata` turns undo off.
undo:
  max_size: 2GB
  max_file: 100MB
  keep: 7d
  exclude:
    # - data/raw/

storage:
  retention_days: # how long to keep logs; no value keeps them for ever

# The witness: a second copy of the chained records.
sink:
  type: # file or http
  path:
  url:
  timeout: 10 # seconds

# Stores that are sent a metadata entry for each call. ${NAME} is an environment variable.
sinks:
  # - {name: signoz, type: otlp, url: "http://localhost:4318", auto: true}
  # - {name: db, type: postgres, url: "${AUDIT_DATABASE_URL}"}

# Changes to the three built-in alerts, and your own.
alerts:
  # - {name: agent_failure_spike, threshold: 20, webhook: "${ALERT_URL}"}
  # - {name: daily_spend, measure: cost_usd, threshold: 50, window: 24h, command: [notify-send, pd]}

# A live log past either limit is compacted, and goes on.
rotation:
  max_size: # such as 100MB
  max_age: # such as 30d

# How long a session may be idle before it is gzipped, archived, deleted, and stripped to metadata.
retention:
  hot:
  warm:
  cold:
  pii_retention:
