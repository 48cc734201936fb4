//! Formatters and linters, which may rewrite the files that they are given.

use super::call::Call;
use super::roles;
use super::row::Role::*;
use super::row::Switch::*;
use super::row::{Program, Role, tool};
use crate::shell::value::Value;
use crate::shell::walk::Walker;

const SETTINGS: &[(&str, Role)] = &[(
    "--config --config-path --ignore-path --ignore-pattern --exclude --extend-exclude --skip --stdin-filename \
     --stdin-filepath --cache-dir --cache-location --select --ignore --line-length --profile --edition --plugin \
     --log-level --parser --target-version --output-format",
    Text,
)];

const fn formatter(names: &'static str) -> Program {
    tool(names).options(SETTINGS).operands(&[Edited]).switches(&[("--check --check-only --diff", DryRun)])
}

pub const PROGRAMS: &[Program] = &[
    formatter("black isort rustfmt"),
    tool("ruff").subcommands(&[
        formatter("format"),
        formatter("check").handler(|walker, call| only_with("--fix --fix-only", walker, call)),
    ]),
    formatter("prettier gofmt goimports shfmt").handler(|walker, call| only_with("-w --write", walker, call)),
    formatter("eslint stylelint")
        .options(&[("-c --config --ignore-path --ignore-pattern --cache-location --ext", Text)])
        .handler(|walker, call| only_with("--fix", walker, call)),
    formatter("clang-format autopep8 yapf").handler(|walker, call| only_with("-i --in-place", walker, call)),
    formatter("rubocop")
        .handler(|walker, call| only_with("-a -A --autocorrect --autocorrect-all", walker, call)),
];

/// Without one of `options`, the program only reports.
fn only_with(options: &str, walker: &mut Walker, call: &Call) -> Value {
    if call.has(options) { roles::apply(walker, call) } else { walker.unseen() }
}
