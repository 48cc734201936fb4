//! The arguments and the standard input that are secrets to a program, where no name says so.

use std::cell::LazyCell;
use std::sync::LazyLock;

use super::row::is_listed;
use crate::content::{is_secret_cookie, is_secret_name};
use crate::model::path;
use crate::shell::value::Value;
use crate::shell::walk::Walker;
use crate::shell::windows::without_extension;
use Place::*;

/// A user's name is shorter than this, and an API key is not.
const MIN_KEY: usize = 20;

/// Where a program takes a secret. Lists of names are separated by spaces.
#[derive(Clone, Copy)]
enum Place {
    /// The value of one of these options.
    Flag(&'static str),
    /// The same, but only as `-pSECRET`: a word after a space is something else.
    Attached(&'static str),
    /// The password in an option's `user:password` or `user%password`.
    Login(&'static str),
    /// The sessions in an option's `name=value; …`.
    Cookies(&'static str),
    /// The last word, if at least this many operands follow the subcommand.
    Last(usize),
    /// The word after an operand that names a secret.
    AfterName,
    /// The value of each `name=value` operand.
    Settings,
    /// The password in a `user/password@database` operand.
    Connection,
    /// Each line of standard input.
    Stdin,
    /// The same, if one of these options is given.
    StdinWith(&'static str),
    /// The password in each `user:password` line of standard input.
    StdinLogins,
}

/// The programs; the words of a subcommand, with `|` between alternatives; and where the secrets are.
#[rustfmt::skip]
const ROWS: &[(&str, &str, &[Place])] = &[
    ("curl", "", &[Login("-u --user -U --proxy-user -E --cert"), Cookies("-b --cookie"), Flag("--pass --oauth2-bearer")]),
    ("http https xh", "", &[Login("-a --auth")]),
    ("lftp smbclient rpcclient smbmap", "", &[Login("-u -U --user")]),
    ("ab", "", &[Login("-A -P")]),
    ("ngrok", "authtoken|add-authtoken|add-api-key", &[Last(1)]),
    ("ngrok cloudflared", "", &[Login("--basic-auth --auth")]),
    ("cloudflared", "service install", &[Last(1)]),
    ("sshpass ncftp ncftpput ncftpget xfreerdp rdesktop", "", &[Flag("-p")]),
    ("plink pscp psftp", "", &[Flag("-pw")]),
    ("ssh-keygen", "", &[Flag("-N -P")]),
    ("mysql mysqldump mysqladmin mysqlimport mysqlsh mariadb mariadb-dump 7z 7za 7zz rar unrar", "", &[Attached("-p")]),
    ("mysqladmin", "password", &[Last(1)]),
    ("mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell", "", &[Flag("-p")]),
    ("redis-cli valkey-cli keydb-cli redis-benchmark", "", &[Flag("-a --pass")]),
    ("redis-cli valkey-cli keydb-cli", "auth|AUTH", &[Last(1)]),
    ("sqlcmd bcp osql isql zip unzip ipmitool mosquitto_pub mosquitto_sub", "", &[Flag("-P")]),
    ("sqlplus sqlcl expdp impdp sqlldr rman", "", &[Connection]),
    ("etcdctl", "", &[Login("--user")]),
    ("influx", "", &[Flag("-t -p")]),
    ("neo4j-admin", "set-initial-password", &[Last(1)]),
    ("rabbitmqctl", "add_user|change_password|authenticate_user", &[Last(2)]),
    ("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami", "", &[Flag("-w")]),
    ("ldappasswd slappasswd", "", &[Flag("-w -s -a")]),
    ("snmpwalk snmpget snmpset", "", &[Flag("-c -A -X")]),
    ("mc", "alias set", &[Last(4)]),
    ("docker podman buildah skopeo nerdctl helm oras crane az cf oc argocd", "login", &[Flag("-p")]),
    ("docker podman", "secret create", &[Stdin]),
    ("skopeo podman buildah", "", &[Login("--creds --src-creds --dest-creds")]),
    ("kubectl oc", "create secret", &[Flag("--from-literal")]),
    ("gh", "secret set", &[Flag("-b --body"), Stdin]),
    ("gh", "auth login", &[StdinWith("--with-token")]),
    ("glab", "variable set", &[Flag("-v --value"), Last(2), Stdin]),
    ("glab", "auth login", &[Flag("-t"), Stdin]),
    ("wrangler", "secret put", &[Stdin]),
    ("vercel", "env add", &[Stdin]),
    ("vercel netlify snyk sentry-cli doctl", "", &[Flag("-t --auth")]),
    ("snyk", "auth", &[Last(1)]),
    ("firebase", "functions:secrets:set", &[Stdin]),
    ("fly flyctl supabase doppler infisical", "secrets set|import", &[Settings, Last(2), Stdin]),
    ("dotnet sst encore", "user-secrets|secret|secrets set", &[Last(2), Stdin]),
    ("dotnet nuget", "push", &[Flag("-k -ApiKey")]),
    ("pulumi", "config set --secret", &[Last(1), Stdin]),
    ("gcloud", "secrets create|add", &[Stdin]),
    ("aws", "secretsmanager", &[Flag("--secret-string")]),
    ("aws", "ssm SecureString", &[Flag("--value")]),
    ("az", "secret set", &[Flag("--value")]),
    ("databricks", "secrets", &[Flag("--string-value")]),
    ("vault bao", "login|unseal", &[Last(1), Stdin]),
    ("vault bao", "kv put|patch", &[Settings]),
    ("ansible-vault", "encrypt_string", &[Last(1), Stdin]),
    ("aws npm pnpm yarn git poetry netlify heroku bundle dokku launchctl nmcli",
        "config|configure|set|env:set|connect|modify|setenv", &[AfterName]),
    ("setx", "", &[AfterName]),
    ("cargo", "login", &[Last(1), Stdin]),
    ("twine", "", &[Flag("-p")]),
    ("wandb", "login", &[Last(1)]),
    ("security", "add-generic-password|add-internet-password|import", &[Flag("-w -P")]),
    ("security", "create-keychain|unlock-keychain", &[Flag("-p")]),
    ("security", "set-key-partition-list", &[Flag("-k")]),
    ("signtool", "", &[Flag("/p")]),
    ("openssl", "enc|aes-256-cbc", &[Flag("-k -K")]),
    ("openssl", "passwd", &[Last(1), Stdin]),
    ("gpg gpg2", "", &[StdinWith("--passphrase-fd")]),
    ("htpasswd", "-b|-bc|-cb|-nb|-bn|-Bb|-bB|-Bbn|-nbB|-Bbc|-cbB|-bBc|-bcB|-Bnb|-bnB", &[Last(2)]),
    ("mosquitto_passwd", "-b", &[Last(3)]),
    ("wpa_passphrase", "", &[Last(2)]),
    ("sudo", "", &[StdinWith("-S --stdin")]),
    ("passwd smbpasswd kinit cryptsetup secret-tool keyring", "", &[Stdin]),
    ("pass gopass", "insert", &[Stdin]),
    ("chpasswd", "", &[StdinLogins]),
    // The commands that these run may take secrets.
    ("pwsh powershell PowerShell", "", &[]),
];

/// The indexes of the rows for the program that this word names.
fn rows_of(word: &str) -> impl Iterator<Item = usize> {
    static NAMES: LazyLock<Vec<(&str, usize)>> = LazyLock::new(|| {
        let names = |row: usize| ROWS[row].0.split_ascii_whitespace().map(move |name| (name, row));
        (0..ROWS.len()).flat_map(names).collect()
    });
    let program = program_name(word);
    NAMES.iter().filter(move |(name, _)| *name == program).map(|(_, row)| *row)
}

/// Whether this word names a program of the table, or an option that reads a secret from standard input.
pub fn may_take_secret(word: &str) -> bool {
    rows_of(word).next().is_some() || reads_secret(word)
}

/// Whether a text with these words may give a secret to a program. A row counts only if the text names its program and
/// contains its subcommand, which rules out most calls of `git`, `npm` and `cargo`.
pub fn may_hold_secret_argument<'w>(text: &str, mut words: impl Iterator<Item = &'w str>) -> bool {
    let unquoted = LazyCell::new(|| text.replace("\\\n", "").replace(['"', '\'', '\\'], ""));
    let is_held = |names: &str| names.split('|').any(|name| unquoted.contains(name));
    let mut was_tried = [false; ROWS.len()];
    let mut may_apply = |row: usize| {
        !std::mem::replace(&mut was_tried[row], true) && ROWS[row].1.split_whitespace().all(is_held)
    };
    words.any(|word| reads_secret(word) || (!word.is_empty() && rows_of(word).any(&mut may_apply)))
}

/// `wrangler` for `node_modules/.bin/wrangler` and for `wrangler@4`.
fn program_name(word: &str) -> &str {
    without_extension(path::name(word).split('@').next().unwrap_or(word))
}

/// `--password-stdin` and its like mean the same to every program.
fn reads_secret(option: &str) -> bool {
    option.starts_with("--") && option.strip_suffix("-stdin").is_some_and(is_secret_name)
}

impl Walker<'_> {
    /// Notes the secrets that this command is given.
    pub fn note_secrets(&mut self, argv: &[Value]) {
        if self.secrets.is_none() {
            return;
        }
        let argv: Vec<String> = argv.iter().map(Value::plain).collect();
        let Some((program, words)) = argv.split_first() else { return };
        let mut places =
            Vec::from_iter(words.iter().any(|word| reads_secret(word)).then_some((Stdin, words)));
        for (_, subcommand, row) in rows_of(program).map(|row| ROWS[row]) {
            if let Some(rest) = after_subcommand(words, subcommand) {
                places.extend(row.iter().map(|place| (*place, rest)));
            }
        }
        if places.is_empty() {
            return;
        }
        let stdin = self.input().plain();
        let found = places.into_iter().flat_map(|(place, rest)| place.secrets(words, rest, &stdin));
        let known = found.map(Value::new).filter(Value::is_known).map(|secret| secret.text);
        self.secrets.get_or_insert_default().extend(known);
    }
}

/// The words after a subcommand, if each of its words is there.
fn after_subcommand<'w>(words: &'w [String], subcommand: &str) -> Option<&'w [String]> {
    let mut end = 0;
    for names in subcommand.split_whitespace() {
        let at = words.iter().position(|word| names.split('|').any(|name| name == word))?;
        end = if names.starts_with('-') { end } else { end.max(at + 1) };
    }
    Some(&words[end..])
}

impl Place {
    /// `rest` is the part of `words` that follows the subcommand.
    fn secrets<'w>(self, words: &'w [String], rest: &'w [String], stdin: &'w str) -> Vec<&'w str> {
        let operands = || rest.iter().map(String::as_str).filter(|word| !word.starts_with('-'));
        let lines = || stdin.lines().map(str::trim);
        match self {
            Flag(names) => values(words, names, true).filter_map(setting_or_value).collect(),
            Attached(names) => values(words, names, false).collect(),
            Login(names) => values(words, names, true).filter_map(password_of).collect(),
            Cookies(names) => values(words, names, true)
                .flat_map(|list| list.split(';').filter_map(|cookie| cookie.trim().split_once('=')))
                .filter_map(|(name, value)| {
                    is_secret_cookie(name.as_bytes(), value.as_bytes()).then_some(value)
                })
                .collect(),
            Last(count) => {
                // The word after an option may be that option's value.
                let follows_option =
                    |at: usize| at > 0 && rest[at - 1].starts_with("--") && rest[at - 1] != "--secret";
                let own: Vec<_> =
                    (0..rest.len()).filter(|&at| !rest[at].starts_with('-') && !follows_option(at)).collect();
                own.last()
                    .filter(|_| own.len() >= count)
                    .and_then(|&at| setting_or_value(&rest[at]))
                    .into_iter()
                    .collect()
            }
            AfterName => {
                let is_name = |word: &str| {
                    is_secret_name(word) && !word.contains([' ', '=']) || word.contains("-token.")
                };
                let pairs = words.windows(2).filter(|pair| is_name(&pair[0]) && !pair[1].starts_with('-'));
                pairs.map(|pair| pair[1].as_str()).collect()
            }
            Settings => operands().filter(|word| word.contains('=')).filter_map(setting_or_value).collect(),
            Connection => operands()
                .filter_map(|word| {
                    word.split_once('/').filter(|(user, _)| !user.is_empty() && !user.starts_with('@'))
                })
                .map(|(_, rest)| {
                    rest.rsplit_once('@').map_or(rest, |(password, _)| password).trim_matches('"')
                })
                .collect(),
            StdinWith(names)
                if !words.iter().any(|word| is_listed(names, word.split('=').next().unwrap_or(word))) =>
            {
                Vec::new()
            }
            StdinWith(_) => lines().take(1).collect(),
            Stdin => lines().filter_map(setting_or_value).collect(),
            StdinLogins => lines().filter_map(password_of).collect(),
        }
    }
}

/// The values of these options: attached, after `=`, or with `spaced` in the next word, also after a group like `-su`.
fn values<'w>(words: &'w [String], names: &'static str, spaced: bool) -> impl Iterator<Item = &'w str> {
    let value = move |at: usize, name: &str| {
        let (word, is_short) = (&words[at], name.len() == 2 && name.starts_with('-'));
        let is_group = is_short
            && word.len() <= 6
            && word.ends_with(&name[1..])
            && word
                .strip_prefix('-')
                .is_some_and(|letters| letters.bytes().all(|byte| byte.is_ascii_alphabetic()));
        if word == name || is_group {
            return words.get(at + 1).map(String::as_str).filter(|next| spaced && !next.starts_with('-'));
        }
        let rest = word.strip_prefix(name)?;
        rest.strip_prefix('=').or(is_short.then_some(rest))
    };
    // Only the first of `sshpass -p secret ssh -p 2222` belongs to the program.
    let own = words.iter().position(|word| word == "ssh").unwrap_or(words.len());
    (0..own).filter_map(move |at| names.split(' ').find_map(|name| value(at, name)))
}

/// The password, or the user where that is an API key, as in `curl -u KEY:`.
fn password_of(login: &str) -> Option<&str> {
    login
        .split_once(':')
        .or_else(|| login.split_once(['%', ',']))
        .map(|(user, password)| if password.is_empty() && user.len() >= MIN_KEY { user } else { password })
}

/// The value of `NAME=value`, or else the whole word. A setting such as `region=eu-west-1` is not a secret.
fn setting_or_value(word: &str) -> Option<&str> {
    let is_name =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    match word.split_once('=') {
        Some((name, value)) if is_name(name) && !value.trim_matches('=').is_empty() => {
            let is_plain = value.len() < 24
                && !value.bytes().any(|byte| byte.is_ascii_uppercase() || b"!#$%&*".contains(&byte));
            (is_secret_name(name) || !is_plain).then_some(value)
        }
        _ => Some(word),
    }
}
