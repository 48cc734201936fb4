//! Secrets known by their position: after an option, fed to sudo, in SQL, in a netrc or pgpass line.

use std::ops::Range;

use memchr::memmem;

use super::bytes::{
    BLANK, DIGIT, DOTTED, WORD, byte_at, byte_before, contains, line_after, line_before, listed, occurrences,
    words,
};
use super::hit::Hit;
use super::names::{names_a_password, names_a_secret};
use super::value::{PUNCTUATION, SPACE, Strictness, value_at};

/// How far before an option its program is looked for.
const MAX_DISTANCE: usize = 240;

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    /// Only `-pSECRET`. A word after a space is not the password.
    Attached,
    Password,
    UserAndPassword,
}

/// Options whose name does not say that they take a password, and the programs where they do.
const OPTIONS: [(&str, Takes, &str); 9] = [
    ("-p", Takes::Attached, "mysql mysqldump mysqladmin mysqlimport mariadb mariadb-dump 7z 7za unrar"),
    ("-p", Takes::Password, "sshpass login mongo mongosh mongodump mongorestore"),
    ("-P", Takes::Password, "zip unzip sqlcmd mosquitto_pub mosquitto_sub"),
    ("-a", Takes::Password, "redis-cli valkey-cli"),
    ("-w", Takes::Password, "ldapsearch ldapadd ldapmodify add-generic-password"),
    ("-u", Takes::UserAndPassword, "curl"),
    ("--user", Takes::UserAndPassword, "curl"),
    ("--proxy-user", Takes::UserAndPassword, "curl"),
    ("-a", Takes::UserAndPassword, "http https xh"),
];

pub fn find(text: &[u8], lowercase: &[u8], sensitive: bool, hits: &mut Vec<Hit>) {
    let mut add =
        |password: Option<Range<usize>>| hits.extend(password.map(|range| Hit::secret("password", range)));
    occurrences(text, " -").for_each(|space| add(option_value(text, space + 1)));
    occurrences(text, "sudo -").for_each(|at| add(sudo_password(text, at)));
    for keyword in ["password ", "identified by "] {
        occurrences(lowercase, keyword)
            .for_each(|at| add(keyword_value(text, at..at + keyword.len(), sensitive)));
    }
    if sensitive {
        let mut start = 0;
        for line in text.split(|&byte| byte == b'\n') {
            let end = start + line.trim_ascii_end().len();
            add(pgpass_password(line).map(|length| end - length..end));
            start += line.len() + 1;
        }
    }
}

fn is_openssl_source(text: &[u8], at: usize) -> bool {
    let value = &text[value_at(text, at, &PUNCTUATION)];
    ["pass:", "env:", "file:", "fd:"].iter().any(|source| value.starts_with(source.as_bytes()))
}

fn option_value(text: &[u8], dash: usize) -> Option<Range<usize>> {
    let name = &text[dash..WORD.end(text, dash)];
    // Java's and Go's programs write a long option with one dash. OpenSSL's `-password` takes a source.
    let is_long =
        name.starts_with(b"--") || (name.len() > 5 && !is_openssl_source(text, dash + name.len() + 1));
    if is_long && byte_at(text, dash + name.len()) == b' ' && names_a_secret(name) {
        let value = value_at(text, dash + name.len() + 1, &PUNCTUATION);
        let strictness = match name {
            // Orchestrators take the name of a secret here.
            b"--secret" => Strictness::Random,
            _ if names_a_password(name) && name.starts_with(b"--") => Strictness::Any,
            _ if name.ends_with(b"pass") => Strictness::Any,
            _ => Strictness::Mixed,
        };
        let is_operand = !text[value.clone()].starts_with(b"-") && !contains(&text[value.clone()], ",src=");
        return (is_operand && strictness.is_met_by(&text[value.clone()])).then_some(value);
    }
    if matches!(name, b"-pass" | b"-passin" | b"-passout" | b"-password") {
        // OpenSSL's other sources are `env:`, `file:` and `fd:`.
        let value = value_at(text, dash + name.len() + 1, &PUNCTUATION);
        let password = text[value.clone()].strip_prefix(b"pass:")?;
        return Strictness::Any.is_met_by(password).then(|| value.end - password.len()..value.end);
    }
    OPTIONS.iter().find_map(|&(option, takes, programs)| {
        let is_long = option.len() > 2;
        let matches = if is_long { name == option.as_bytes() } else { name.starts_with(option.as_bytes()) };
        if !matches || !runs_one_of(text, dash, programs) {
            return None;
        }
        let end = dash + option.len();
        let spaced = byte_at(text, end) == b' ' || (is_long && byte_at(text, end) == b'=');
        let mut value = value_at(text, end + usize::from(spaced), &PUNCTUATION);
        if takes == Takes::UserAndPassword {
            let colon = value.start + memchr::memchr(b':', &text[value.clone()])?;
            // `-u KEY:` gives an API key as the user.
            if colon + 1 == value.end && Strictness::Random.is_met_by(&text[value.start..colon]) {
                return Some(value.start..colon);
            }
            value = if colon + 1 == value.end {
                value_at(text, colon + 1, &PUNCTUATION)
            } else {
                colon + 1..value.end
            };
        }
        let password = &text[value.clone()];
        let is_something_else = (spaced && takes == Takes::Attached) || password.starts_with(b"-");
        (!is_something_else && Strictness::Any.is_met_by(password)).then_some(value)
    })
}

/// The password in `echo password | sudo -S` or `sudo -S … <<< password`, where `sudo` is at `at`.
fn sudo_password(text: &[u8], at: usize) -> Option<Range<usize>> {
    let command = line_after(text, at, MAX_DISTANCE);
    let mut options = command.split(|&byte| byte == b' ').skip(1).take_while(|word| word.starts_with(b"-"));
    options.find(|option| *option == b"--stdin" || option.contains(&b'S'))?;
    let start = match line_before(text, at, MAX_DISTANCE) {
        line if line.trim_ascii_end().ends_with(b"|") => {
            let printer =
                ["echo ", "printf "].iter().filter_map(|name| memmem::rfind(line, name.as_bytes())).max()?;
            let mut start = BLANK.end(text, WORD.end(text, at - line.len() + printer));
            // Past `-n`, or past a format.
            let rest = &text[start..at];
            if matches!(rest, [b'-', ..] | [b'%', b's', ..] | [_, b'%', b's', ..]) {
                start = BLANK.end(text, start + memchr::memchr(b' ', rest)?);
            }
            let end = value_at(text, start, &PUNCTUATION).end;
            (text.get(end..at)?.iter().all(|byte| b"'\" |".contains(byte))).then_some(start)?
        }
        _ => BLANK.end(text, at + memmem::find(command, b"<<<")? + 3),
    };
    let value = value_at(text, start, &PUNCTUATION);
    Strictness::Any.is_met_by(&text[value.clone()]).then_some(value)
}

/// Whether the command that `at` is in names one of these programs before it.
fn runs_one_of(text: &[u8], at: usize, programs: &str) -> bool {
    let mut start = at;
    while start > 0 && at - start < MAX_DISTANCE {
        let ends_command = match text[start - 1] {
            b'\n' => !text[..start].trim_ascii_end().ends_with(b"\\"),
            byte => b";|&".contains(&byte) && SPACE.has(text[start]),
        };
        if ends_command {
            break;
        }
        start -= 1;
    }
    // The nearest program decides: in `sshpass -p x ssh -p 2222` a port follows.
    let mut nearest_first = text[start..at].split(|&byte| SPACE.has(byte)).rev();
    let program = nearest_first.find_map(|word| {
        let name = &word[DOTTED.start(word, word.len())..];
        (listed(programs, name) || listed("ssh scp mkdir", name)).then_some(name)
    });
    // In `find -name mysql -print`, `mysql` is an operand and not a program.
    let is_operand = nearest_first.next().is_some_and(|word| word.starts_with(b"-") && word.len() > 3);
    program.is_some_and(|name| listed(programs, name)) && !is_operand
}

/// The value after `password` in a netrc file or in SQL, or after `identified by`.
fn keyword_value(text: &[u8], keyword: Range<usize>, sensitive: bool) -> Option<Range<usize>> {
    if !SPACE.has(byte_before(text, keyword.start)) {
        return None;
    }
    let start = BLANK.end(text, keyword.end);
    let before = line_before(text, keyword.start, MAX_DISTANCE);
    let is_sql =
        byte_at(text, start) == b'\'' && words(before, &WORD).any(|word| listed("create alter grant", word));
    let mut earlier = text[keyword.start.saturating_sub(MAX_DISTANCE)..keyword.start]
        .split(|&byte| SPACE.has(byte))
        .filter(|word| !word.is_empty())
        .rev();
    let is_netrc = match (earlier.nth(1), earlier.next(), earlier.next()) {
        (Some(b"login"), _, Some(machine)) => machine.ends_with(b"machine") || sensitive,
        (Some(b"login" | b"machine"), ..) => sensitive,
        _ => sensitive && !before.iter().any(u8::is_ascii_alphabetic) && !before.contains(&b'#'),
    };
    let value =
        (is_sql || is_netrc).then(|| value_at(text, start, if sensitive { &SPACE } else { &PUNCTUATION }))?;
    Strictness::Any.is_met_by(&text[value.clone()]).then_some(value)
}

/// The length of the password in `host:port:database:user:password`.
fn pgpass_password(line: &[u8]) -> Option<usize> {
    let mut fields = line.trim_ascii_end().splitn(5, |&byte| byte == b':');
    let (port, password) = (fields.nth(1)?, fields.nth(2)?);
    let is_port = port == b"*" || (port.len() >= 4 && DIGIT.all(port));
    (is_port && !password.contains(&b' ') && Strictness::Any.is_met_by(password)).then_some(password.len())
}
