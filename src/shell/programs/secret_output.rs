//! The commands whose output holds a secret.
//!
//! A row's pattern is a list of terms, each with `|` between alternatives and `*` for any text:
//!
//! | Term | Matches |
//! |---|---|
//! | `get` | the next operand; options and their values may come before it |
//! | `SECRET` | the next operand, if it is named like a secret |
//! | `..` | any number of words |
//! | `$` | the end of the operands |
//! | `-o=json` | an option anywhere, however its value is attached |
//! | `!-q` | if no word or option matches |

use super::row::is_listed;
use super::selections::{names_secret, picks_harmless_fields};
use crate::shell::value::Layout::{self, Alone, Settings};

/// Longer commands are matched by their first words.
const MAX_WORDS: usize = 40;
/// Options that choose the fields to print.
const SELECTORS: &str = "--query --format -format -f -o --output --template --jq -field --field --fields";

#[rustfmt::skip]
const ROWS: &[(&str, &str, Layout)] = &[
    // Forges and credential helpers
    ("gh", "auth token|git-credential", Alone),
    ("gh glab", "auth status -t|--show-token", Alone),
    ("gh glab", "config get SECRET", Alone),
    ("glab", "variable get SECRET", Alone),
    ("glab", "variable export", Settings),
    ("glab", "token create|rotate", Alone),
    ("git", "credential fill", Alone),
    ("git", "credential-* get", Alone),
    ("git", "config .. *token|*password|*secret|*apikey|*.extraheader $ !--unset*|unset", Alone),
    ("git-credential-* docker-credential-*", "get", Alone),
    // Containers and clusters
    ("kubectl oc k", "get secret|secrets|secret/*|secrets/*|secret,*|secrets,*|*,secret|*,secrets|*,secret,*|*,secrets,* \
        -o=yaml|-o=json*|-o=*template*|-o=custom*|--output=yaml|--output=json*|--output=*template*|--output=custom*|--template", Settings),
    ("kubectl oc k", "config view --raw|--flatten", Settings),
    ("kubectl oc k", "create token", Alone),
    ("kubectl oc k", "view-secret *", Alone),
    ("oc", "whoami -t|--show-token", Alone),
    ("oc", "extract secret/* --to=-", Alone),
    ("kubeadm", "token create|list", Alone),
    ("k3d", "kubeconfig get", Settings),
    ("kind", "get kubeconfig", Settings),
    ("helm", "get values|all", Settings),
    ("helm", "secrets view|decrypt !-i", Settings),
    ("argocd", "account generate-token", Alone),
    ("argocd", "admin initial-password", Alone),
    ("docker podman nerdctl", "compose config|convert !-q|--quiet|--services|--volumes|--networks|--images|--profiles|--hash|\
        --variables|--no-interpolate|--no-env-resolution|-o|--output", Settings),
    ("docker-compose podman-compose", "config|convert !-q|--quiet|--services|--volumes|--networks|--images|--profiles|--hash|\
        --variables|--no-interpolate|--no-env-resolution|-o|--output", Settings),
    ("docker podman nerdctl", "inspect !--type=image|--type=network|--type=volume", Settings),
    ("docker podman nerdctl", "container|service inspect", Settings),
    ("docker", "swarm join-token|unlock-key", Alone),
    ("podman", "secret inspect --showsecret", Alone),
    // Secret managers
    ("vault bao", "kv get", Settings),
    ("vault bao", "read !sys/*|*/config|*/role/*|*/roles/*|*/metadata/*|*/cert/*", Settings),
    ("vault bao", "print token", Alone),
    ("vault bao", "token create|lookup", Settings),
    ("vault bao", "unwrap", Settings),
    ("vault bao", "operator init !-status", Alone),
    ("doppler", "secrets $ !--only-names", Settings),
    ("doppler", "secrets get|substitute", Alone),
    ("doppler", "secrets download --no-file", Settings),
    ("doppler", "configure get token", Alone),
    ("doppler", "configs tokens create", Alone),
    ("infisical", "secrets $", Settings),
    ("infisical", "secrets get", Alone),
    ("infisical", "export !--output-file|-o", Settings),
    ("op", "read|inject !-o|--out-file", Alone),
    ("op", "item get --reveal|--otp|--format=json|--fields=*password*|--fields=*credential*", Settings),
    ("op", "document get !-o|--out-file", Alone),
    ("op", "signin --raw", Alone),
    ("bw", "get password|item|totp|notes", Alone),
    ("bw", "list items", Settings),
    ("bw", "unlock", Alone),
    ("bw", "export --raw", Alone),
    ("bws", "secret get|list", Settings),
    ("rbw keyring", "get|code", Alone),
    ("lpass keepassxc-cli", "show !-c|--clip|--username|--url", Alone),
    ("pass gopass passage", "show|cat|otp|grep|generate * !-c|--clip", Alone),
    ("pass gopass passage", "*/* $ !-c|--clip|ls|list|rm|insert|edit|init|find|*/", Alone),
    ("sops", "-d|--decrypt !-i|--in-place|--output", Settings),
    ("sops", "decrypt !-i|--in-place|--output", Settings),
    ("ansible-vault", "view", Settings),
    ("ansible-vault", "decrypt --output=-", Settings),
    ("chamber", "read|export|env", Settings),
    ("berglas", "access", Alone),
    ("credstash", "get|getall", Alone),
    ("teller", "env|export|sh", Settings),
    ("dotenvx dotenv", "get|list $", Settings),
    ("dotenvx dotenv", "get SECRET", Alone),
    ("dotenvx", "keypair", Alone),
    ("direnv", "export|dump", Settings),
    ("aws-vault", "export", Settings),
    ("systemd-creds", "cat|decrypt", Alone),
    // The system's own stores
    ("security", "find-generic-password|find-internet-password -w|-g|-gw|-wa|-ws|-ga|-gs", Alone),
    ("security", "dump-keychain -d", Alone),
    ("secret-tool", "lookup|search", Alone),
    ("kwallet-query", "-r|--read-password", Alone),
    ("nmcli", "-s|--show-secrets", Settings),
    ("launchctl", "getenv SECRET", Alone),
    ("systemctl tmux", "show-environment $", Settings),
    ("wg", "showconf", Settings),
    // Clouds
    ("aws", "secretsmanager get-secret-value|batch-get-secret-value", Settings),
    ("aws", "ssm get-parameter* --with-decryption", Settings),
    ("aws", "sts assume-role*|get-session-token|get-federation-token", Settings),
    ("aws", "ecr|ecr-public|codeartifact get-login*|get-authorization-token", Alone),
    ("aws", "configure get SECRET", Alone),
    ("aws", "configure export-credentials", Settings),
    ("aws", "iam create-access-key|create-service-specific-credential", Settings),
    ("aws", "eks|rds|sso|kms get-token|generate-db-auth-token|get-role-credentials|decrypt", Alone),
    ("aws", "lambda get-function-configuration", Settings),
    ("aws", "apigateway get-api-key* --include-value*", Settings),
    ("aws", "ec2 create-key-pair|get-password-data", Alone),
    ("gcloud", ".. print-access-token|print-identity-token|print-refresh-token|get-key-string|config-helper", Alone),
    ("gcloud", ".. secrets versions access !--out-file", Alone),
    ("az", "account get-access-token", Settings),
    ("az", "keyvault secret show", Settings),
    ("az", ".. keys|credential|appsettings|connection-string list|show|renew|reset !ad", Settings),
    ("az", ".. show-connection-string|list-keys|list-publishing-*|generate-sas|create-for-rbac", Alone),
    ("az", "ad sp|app credential reset", Alone),
    ("az", "acr login -t|--expose-token", Alone),
    ("az", "containerapp secret list --show-values", Settings),
    ("azd", "env get-values", Settings),
    ("azd fly flyctl turso", "auth token", Alone),
    ("doctl", ".. kubeconfig show", Settings),
    ("doctl", "databases connection", Settings),
    ("doctl", "registry docker-config", Alone),
    ("oci", "secrets secret-bundle get*", Alone),
    ("ibmcloud", "iam oauth-tokens", Alone),
    ("databricks", "auth|secrets token|get-secret", Alone),
    // Hosts
    ("heroku", "config $", Settings),
    ("heroku dokku", "config:show|config:export", Settings),
    ("heroku dokku", "config:get SECRET", Alone),
    ("heroku", "auth:token|authorizations:create|pg:credentials:url|redis:credentials", Alone),
    ("fly flyctl", "tokens create", Alone),
    ("turso", "db tokens create", Alone),
    ("railway", "variables|variable|vars $ !--set", Settings),
    ("railway", "variables|variable list", Settings),
    ("netlify ntl", "env:get SECRET", Alone),
    ("netlify ntl", "env:list --plain|--json", Settings),
    ("vercel vc", "env pull /dev/stdout", Settings),
    ("supabase", "projects api-keys", Settings),
    ("firebase", "functions:secrets:access|login:ci", Alone),
    ("firebase", "functions:config:get", Settings),
    ("wrangler", "auth token", Alone),
    ("cloudflared", "tunnel|access token", Alone),
    ("neonctl neon", "connection-string|cs", Alone),
    ("pscale", "password|service-token create", Alone),
    ("sst", "secret|secrets list|get", Settings),
    ("convex", "env list", Settings),
    ("convex", "env get SECRET", Alone),
    ("eb", "printenv", Settings),
    ("cf", "env|oauth-token|service-key", Settings),
    ("stripe", "config --list", Settings),
    // Infrastructure
    ("terraform tofu terragrunt", "output $ -json|--json !-json=*", Settings),
    ("terraform tofu terragrunt", "output SECRET", Alone),
    ("terraform tofu terragrunt", "state pull", Settings),
    ("terraform tofu terragrunt", "show $ -json !-json=*", Settings),
    ("pulumi esc", "--show-secrets", Settings),
    ("pulumi", "config get SECRET", Alone),
    ("pulumi", "env open", Settings),
    ("esc", "open", Settings),
    // Frameworks and package managers
    ("rails", "credentials:show|credentials:fetch|secrets:show|encrypted:show", Settings),
    ("dotnet", "user-secrets list", Settings),
    ("npm pnpm yarn bun poetry pip composer bundle", ".. get SECRET", Alone),
    ("npm", "token create", Alone),
    ("rclone", "config show|dump", Settings),
    ("hf huggingface-cli", "auth token", Alone),
];

/// How a command's output holds a secret, if it does.
pub fn layout(program: &str, words: &[String]) -> Option<Layout> {
    let is_helper = program.contains("-credential-");
    let is_named = |names: &str| {
        is_listed(names, program) || (is_helper && names.split(' ').any(|name| fits(name, program)))
    };
    let mut rows = ROWS.iter().filter(|(names, ..)| is_named(names)).peekable();
    rows.peek()?;
    let words = &words[..words.len().min(MAX_WORDS)];
    let options = options(words);
    let is_narrowed = options.iter().filter_map(|option| option.split_once('=')).any(|(name, value)| {
        is_listed(SELECTORS, name) && !is_compose_file(name, value) && picks_harmless_fields(value)
    });
    if is_narrowed || words.iter().any(|word| is_listed("--help -help -h help", word)) {
        return None;
    }
    rows.find(|(_, pattern, _)| matches(pattern, words, &options)).map(|(.., layout)| *layout)
}

/// `-f` is a format to `docker inspect`, but a file to `docker compose`.
fn is_compose_file(option: &str, value: &str) -> bool {
    option == "-f" && !value.contains("{{")
}

/// Each option as `name`, and as `name=value` with what may be its value.
fn options(words: &[String]) -> Vec<String> {
    let mut options = Vec::new();
    for (index, word) in words.iter().enumerate().filter(|(_, word)| word.starts_with('-')) {
        options.push(word.clone());
        match word.split_once('=') {
            Some((_, "false")) => {}
            Some((name, _)) => options.push(name.into()),
            None => {
                let next = words.get(index + 1).filter(|next| *next == "-" || !next.starts_with('-'));
                options.extend(next.map(|next| format!("{word}={next}")));
            }
        }
        options.extend(word.strip_prefix("-o").map(|attached| format!("-o={attached}")));
    }
    options
}

fn matches(pattern: &str, words: &[String], options: &[String]) -> bool {
    let (anywhere, operands): (Vec<_>, Vec<_>) =
        pattern.split_whitespace().partition(|term| term.starts_with(['-', '!']));
    let is_given = |term| options.iter().chain(words).any(|word| any_fits(term, word));
    anywhere.iter().all(|term| term.strip_prefix('!').map_or_else(|| is_given(term), |term| !is_given(term)))
        && starts_with(&operands, words, false)
}

/// With `after_option`, the first word may be the value of an option.
fn starts_with(terms: &[&str], words: &[String], after_option: bool) -> bool {
    let Some((term, later)) = terms.split_first() else { return true };
    let Some((word, rest)) = words.split_first() else { return *term == "$" };
    if word.starts_with('-') {
        return starts_with(terms, rest, !word.contains('='));
    }
    let is_here = match *term {
        ".." => return starts_with(later, words, false) || starts_with(terms, rest, false),
        "$" => false,
        "SECRET" => names_secret(word),
        _ => any_fits(term, word),
    };
    (is_here && starts_with(later, rest, false)) || (after_option && starts_with(terms, rest, false))
}

fn any_fits(term: &str, word: &str) -> bool {
    term.split('|').any(|pattern| fits(pattern, word))
}

fn fits(pattern: &str, word: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == word };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    word.strip_prefix(start).and_then(|word| word.strip_suffix(end)).is_some_and(|word| word.contains(middle))
}
