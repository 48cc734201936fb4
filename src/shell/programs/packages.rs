//! Package managers and build tools. Installing is ordinary work; what counts is what they run and publish.

use super::databases::{ENTITY_FRAMEWORK, PRISMA};
use super::interpreters::javascript;
use super::row::Role::*;
use super::row::{Program, Role, destroyer, publisher, pure, tool, wrapper};

use crate::shell::value::Value;

const NPM_OPTIONS: &[(&str, Role)] = &[
    ("--prefix --cwd --dir -C", Folder),
    ("-w --workspace --filter -F --registry --tag --access --otp", Text),
];
const NPM_PUBLISH: Program = publisher("publish", "registry.npmjs.org");
const NPX: Program =
    wrapper("npx pnpx bunx exec x dlx").options(&[("-p --package", Text), ("-c --call", Shell)]);

const UV_OPTIONS: &[(&str, Role)] = &[
    ("--directory", Folder),
    (
        "--with --with-requirements --with-editable --from -p --python --project --package --extra --group --index --spec",
        Text,
    ),
];

pub const PROGRAMS: &[Program] = &[
    tool("npm").options(NPM_OPTIONS).subcommands(&[NPM_PUBLISH, NPX, destroyer("unpublish")]),
    tool("pnpm yarn").options(NPM_OPTIONS).subcommands(&[
        NPM_PUBLISH,
        NPX,
        PRISMA,
        tool("npm").subcommands(&[NPM_PUBLISH]),
    ]),
    tool("bun")
        .options(&[("-e --eval -p --print", Text), ("--cwd", Folder)])
        .operands(&[Rest])
        .subcommands(&[
            NPM_PUBLISH,
            NPX,
            PRISMA,
            tool("install i add remove update test run build pm create init"),
        ])
        .handler(javascript),
    Program { names: "npx pnpx bunx", ..NPX },
    tool("lerna changeset vsce jsr").subcommands(&[publisher("publish", "")]),
    tool("uv").options(UV_OPTIONS).subcommands(&[
        wrapper("run"),
        tool("tool").subcommands(&[wrapper("run")]),
        publisher("publish", "pypi.org"),
    ]),
    wrapper("uvx").options(UV_OPTIONS),
    tool("poetry pdm pipenv hatch rye pipx pixi flit maturin")
        .options(&[("-C --directory", Folder), ("--spec -e --environment", Text)])
        .subcommands(&[wrapper("run"), publisher("publish", "pypi.org")]),
    tool("twine").options(&[("--repository-url", Text)]).subcommands(&[publisher("upload", "pypi.org")]),
    tool("pip").options(&[("-r --requirement -c --constraint", Used)]),
    tool("conda mamba micromamba").options(&[("-n --name -p --prefix", Text)]).subcommands(&[wrapper("run")]),
    tool("cargo").subcommands(&[
        publisher("publish", "crates.io"),
        tool("sqlx")
            .operands(&[Rest])
            .handler(|walker, call| walker.run(&[&[Value::new("sqlx")], call.operands.as_slice()].concat())),
    ]),
    tool("rustup").subcommands(&[pure("run").operands(&[Text, Command])]),
    tool("bundle bundler rbenv pyenv asdf volta fnm").subcommands(&[wrapper("exec")]),
    tool("mise").subcommands(&[wrapper("exec x")]),
    tool("nix-shell").options(&[("--run --command", Shell)]),
    tool("gem").subcommands(&[publisher("push", "rubygems.org")]),
    tool("mvn mvnw")
        .subcommands(&[publisher("deploy", ""), tool("clean").subcommands(&[publisher("deploy", "")])]),
    tool("gradle gradlew sbt dart flutter").subcommands(&[
        publisher("publish", ""),
        tool("pub").subcommands(&[publisher("publish", "pub.dev")]),
    ]),
    tool("nuget").subcommands(&[NUGET_PUSH]),
    tool("dotnet").subcommands(&[tool("nuget").subcommands(&[NUGET_PUSH]), ENTITY_FRAMEWORK]),
    tool("mix").subcommands(&[publisher("hex.publish", "hex.pm"), destroyer("ecto.drop ecto.reset")]),
    tool("pod").subcommands(&[tool("trunk").subcommands(&[publisher("push", "cocoapods.org")])]),
];

const NUGET_PUSH: Program = publisher("push", "nuget.org");
