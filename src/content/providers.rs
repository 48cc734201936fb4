//! Tokens that their provider marks with a prefix. A new format is one row.

use super::bytes::{
    ALNUM, BASE64, Class, DIGIT, DOTTED, HEX, UPPER, WORD, byte_at, byte_before, contains, past_escape, words,
};
use super::hit::Hit;
use super::value::{is_placeholder, is_random};

struct Format {
    kind: &'static str,
    prefix: &'static str,
    /// What the part after the prefix is made of, and its shortest and longest length.
    body: &'static Class,
    min: usize,
    max: usize,
}

const fn format(
    kind: &'static str,
    prefix: &'static str,
    body: &'static Class,
    min: usize,
    max: usize,
) -> Format {
    Format { kind, prefix, body, min, max }
}

static PADDED: Class = BASE64.and("=");
static ESCAPED: Class = BASE64.and("%@");
static BLOB: Class = ALNUM.and("+/");
const MIN_BLOB: usize = 2000;
static ANY_TOKEN: Class = BASE64.and(".");
/// No format is shorter, prefix included.
const MIN_TOKEN: usize = 20;

static FORMATS: &[Format] = &[
    format("anthropic_key", "sk-ant-", &WORD, 24, 300),
    format("openai_key", "sk-proj-", &WORD, 20, 300),
    format("openai_key", "sk-svcacct-", &WORD, 20, 300),
    format("openai_key", "sk-admin-", &WORD, 20, 300),
    format("openrouter_key", "sk-or-v1-", &HEX, 64, 64),
    format("openai_key", "sk-", &ALNUM, 20, 100),
    format("aws_access_key", "AKIA", &UPPER, 16, 16),
    format("aws_access_key", "ASIA", &UPPER, 16, 16),
    format("aws_bedrock_key", "ABSK", &BASE64, 100, 300),
    format("alibaba_key", "LTAI", &ALNUM, 16, 20),
    format("age_key", "AGE-SECRET-KEY-1", &UPPER, 58, 58),
    format("artifactory_key", "AKCp", &ALNUM, 69, 69),
    format("atlassian_token", "ATATT3", &PADDED, 100, 300),
    format("bitbucket_password", "ATBB", &ALNUM, 28, 40),
    format("buildkite_token", "bkua_", &ALNUM, 40, 60),
    format("circleci_token", "CCIPAT_", &WORD, 40, 80),
    format("clojars_token", "CLOJARS_", &ALNUM, 60, 60),
    format("crates_io_token", "cio", &ALNUM, 32, 32),
    format("databricks_token", "dapi", &HEX, 32, 32),
    format("digitalocean_token", "dop_v1_", &HEX, 64, 64),
    format("digitalocean_token", "doo_v1_", &HEX, 64, 64),
    format("docker_token", "dckr_pat_", &WORD, 24, 64),
    format("doppler_token", "dp.pt.", &ALNUM, 40, 44),
    format("doppler_token", "dp.st.", &DOTTED, 40, 90),
    format("dropbox_token", "sl.", &DOTTED, 130, 2000),
    format("dynatrace_token", "dt0c01.", &DOTTED, 89, 89),
    format("figma_token", "figd_", &WORD, 38, 60),
    format("fly_token", "fo1_", &WORD, 43, 43),
    format("fly_token", "fm2_", &BASE64, 100, 2000),
    format("github_token", "ghp_", &ALNUM, 30, 255),
    format("github_token", "gho_", &ALNUM, 30, 255),
    format("github_token", "ghu_", &ALNUM, 30, 255),
    format("github_token", "ghs_", &ALNUM, 30, 255),
    format("github_token", "ghr_", &ALNUM, 30, 255),
    format("github_token", "github_pat_", &WORD, 40, 255),
    format("gitlab_token", "glpat-", &WORD, 20, 100),
    format("gitlab_token", "glrt-", &WORD, 20, 100),
    format("gitlab_token", "gldt-", &WORD, 20, 100),
    format("gitlab_token", "glptt-", &WORD, 20, 100),
    format("google_api_key", "AIza", &WORD, 35, 35),
    format("google_client_secret", "GOCSPX-", &WORD, 28, 28),
    format("google_access_token", "ya29.", &DOTTED, 30, 2000),
    format("grafana_token", "glsa_", &WORD, 41, 41),
    format("grafana_token", "glc_", &BASE64, 32, 400),
    format("groq_key", "gsk_", &ALNUM, 48, 56),
    format("heroku_key", "HRKU-", &WORD, 36, 80),
    format("hubspot_token", "pat-na1-", &WORD, 36, 36),
    format("huggingface_token", "hf_", &ALNUM, 30, 40),
    format("langsmith_key", "lsv2_", &WORD, 40, 60),
    format("linear_key", "lin_api_", &ALNUM, 40, 40),
    format("mailgun_key", "key-", &HEX, 32, 32),
    format("netlify_token", "nfp_", &ALNUM, 36, 40),
    format("new_relic_key", "NRAK-", &UPPER, 27, 27),
    format("notion_token", "ntn_", &ALNUM, 40, 50),
    format("notion_token", "secret_", &ALNUM, 43, 43),
    format("npm_token", "npm_", &ALNUM, 36, 40),
    format("nuget_key", "oy2", &ALNUM, 43, 43),
    format("onepassword_token", "ops_eyJ", &BASE64, 100, 2000),
    format("perplexity_key", "pplx-", &ALNUM, 48, 48),
    format("pinecone_key", "pcsk_", &WORD, 50, 100),
    format("planetscale_token", "pscale_tkn_", &WORD, 32, 64),
    format("planetscale_password", "pscale_pw_", &WORD, 32, 64),
    format("postman_key", "PMAK-", &WORD, 59, 59),
    format("pulumi_token", "pul-", &HEX, 40, 40),
    format("pypi_token", "pypi-AgE", &WORD, 50, 1000),
    format("render_key", "rnd_", &ALNUM, 28, 32),
    format("replicate_token", "r8_", &ALNUM, 37, 40),
    format("rubygems_key", "rubygems_", &HEX, 48, 48),
    format("sendgrid_key", "SG.", &DOTTED, 60, 70),
    format("brevo_key", "xkeysib-", &WORD, 81, 81),
    format("sentry_token", "sntrys_", &PADDED, 60, 400),
    format("sentry_token", "sntryu_", &HEX, 64, 64),
    format("shopify_token", "shpat_", &HEX, 32, 32),
    format("shopify_token", "shpss_", &HEX, 32, 32),
    format("slack_token", "xoxb-", &WORD, 20, 200),
    format("slack_token", "xoxp-", &WORD, 20, 200),
    format("slack_token", "xoxa-", &WORD, 20, 200),
    format("slack_token", "xapp-", &WORD, 20, 200),
    format("slack_webhook", "hooks.slack.com/services/", &BASE64, 30, 80),
    format("discord_webhook", "discord.com/api/webhooks/", &BASE64, 60, 120),
    format("sonar_token", "squ_", &HEX, 40, 40),
    format("sonar_token", "sqp_", &HEX, 40, 40),
    format("square_token", "sq0atp-", &WORD, 22, 60),
    format("square_token", "sq0csp-", &WORD, 43, 60),
    format("stripe_key", "sk_live_", &ALNUM, 16, 250),
    format("stripe_key", "sk_test_", &ALNUM, 16, 250),
    format("stripe_key", "rk_live_", &ALNUM, 16, 250),
    format("stripe_webhook_secret", "whsec_", &BASE64, 24, 100),
    format("supabase_token", "sbp_", &HEX, 40, 40),
    format("supabase_key", "sb_secret_", &WORD, 24, 60),
    format("tailscale_key", "tskey-", &WORD, 30, 100),
    format("twilio_key", "SK", &HEX, 32, 32),
    format("vault_token", "hvs.", &WORD, 24, 400),
    format("xai_key", "xai-", &ALNUM, 70, 90),
    format("gitlab_token", "glcbt-", &WORD, 20, 100),
    format("gitlab_token", "glft-", &WORD, 20, 100),
    format("gitlab_token", "glffct-", &WORD, 20, 100),
    format("gitlab_token", "glimt-", &WORD, 20, 100),
    format("gitlab_token", "glagent-", &WORD, 20, 100),
    format("gitlab_token", "gloas-", &WORD, 20, 100),
    format("gitlab_token", "glsoat-", &WORD, 20, 100),
    format("gitlab_token", "glrtr-", &WORD, 20, 100),
    format("gitlab_token", "glwt-", &WORD, 20, 100),
    format("gitlab_token", "GR1348941", &WORD, 20, 100),
    format("slack_token", "xoxc-", &WORD, 20, 300),
    format("slack_token", "xoxe-", &WORD, 20, 300),
    format("slack_token", "xoxr-", &WORD, 20, 300),
    format("slack_token", "xoxs-", &WORD, 20, 300),
    format("slack_token", "xoxo-", &WORD, 20, 300),
    format("slack_token", "xwfp-", &WORD, 20, 300),
    format("slack_token", "xoxd-", &ESCAPED, 20, 300),
    format("slack_webhook", "hooks.slack.com/workflows/", &BASE64, 30, 120),
    format("slack_webhook", "hooks.slack.com/triggers/", &BASE64, 30, 120),
    format("discord_webhook", "discordapp.com/api/webhooks/", &BASE64, 60, 120),
    format("teams_webhook", "webhook.office.com/webhookb2/", &ESCAPED, 60, 400),
    format("teams_webhook", "outlook.office.com/webhook/", &ESCAPED, 60, 400),
    format("zapier_webhook", "hooks.zapier.com/hooks/catch/", &BASE64, 12, 60),
    format("shopify_token", "shpca_", &HEX, 32, 32),
    format("shopify_token", "shppa_", &HEX, 32, 32),
    format("vault_token", "hvb.", &WORD, 24, 600),
    format("vault_token", "hvr.", &WORD, 24, 600),
    format("digitalocean_token", "dor_v1_", &HEX, 64, 64),
    format("airtable_token", "pat", &DOTTED, 79, 79),
    format("facebook_token", "EAA", &ALNUM, 80, 600),
    format("resend_key", "re_", &WORD, 33, 33),
    format("stripe_key", "rk_test_", &ALNUM, 16, 250),
    format("google_refresh_token", "1//0", &WORD, 40, 200),
    format("sonar_token", "sqa_", &HEX, 40, 40),
    format("hubspot_token", "pat-eu1-", &WORD, 36, 36),
    format("jwt", "eyJ", &DOTTED, 36, 8000),
];

const ROW_GROUPS: usize = FORMATS.len().div_ceil(64);

/// For the first and the second byte of a prefix, a bit for each row that has this byte there.
static ROWS_BY_BYTE: [[[u64; ROW_GROUPS]; 256]; 2] = {
    let (mut rows, mut row) = ([[[0; ROW_GROUPS]; 256]; 2], 0);
    while row < FORMATS.len() {
        let prefix = FORMATS[row].prefix.as_bytes();
        rows[0][prefix[0] as usize][row / 64] |= 1 << (row % 64);
        rows[1][prefix[1] as usize][row / 64] |= 1 << (row % 64);
        row += 1;
    }
    rows
};

pub fn find(text: &[u8], hits: &mut Vec<Hit>) {
    for run in ANY_TOKEN.runs(text, MIN_TOKEN) {
        let mut at = past_escape(text, run.start);
        // In an encoded file, any prefix turns up after a `+` or a `/` by chance.
        let is_blob = run.len() > MIN_BLOB && BLOB.all(&text[run.clone()]);
        let end = if is_blob { at + MIN_TOKEN } else { run.end };
        while at + MIN_TOKEN <= end {
            at = token_at(text, at, hits).unwrap_or_else(|| ALNUM.end(text, at) + 1);
        }
    }
}

/// The formats whose prefix starts with these two bytes, in the table's order.
fn formats_starting(first: u8, second: u8) -> impl Iterator<Item = &'static Format> {
    (0..ROW_GROUPS).flat_map(move |group| {
        let mut rows =
            ROWS_BY_BYTE[0][usize::from(first)][group] & ROWS_BY_BYTE[1][usize::from(second)][group];
        std::iter::from_fn(move || {
            let row = (rows != 0).then(|| rows.trailing_zeros() as usize)?;
            rows &= rows - 1;
            Some(&FORMATS[64 * group + row])
        })
    })
}

/// Notes the token at `at`, if there is one. Returns the end of what has a token's shape, real or not.
fn token_at(text: &[u8], at: usize, hits: &mut Vec<Hit>) -> Option<usize> {
    for format in formats_starting(text[at], text[at + 1]) {
        let has_separator = |(offset, byte)| byte_at(text, at + format.prefix.len() + offset) == byte;
        if !text[at..].starts_with(format.prefix.as_bytes()) || !format.separator().is_none_or(has_separator)
        {
            continue;
        }
        let start = at + format.prefix.len();
        let mut end = format.body.end(text, start);
        while end > start && byte_before(text, end) == b'.' {
            end -= 1;
        }
        let body = &text[start..end];
        if body.len() < format.min {
            continue;
        }
        let is_whole = body.len() <= format.max && !ALNUM.has(byte_at(text, end));
        if is_whole && format.is_real(body) {
            hits.push(Hit::secret(format.kind, at..end));
        }
        return Some(end);
    }
    None
}

/// Whether a body is lower-case words and numbers, or upper-case ones, as in `your-bot-token-2`.
fn is_a_name(body: &[u8]) -> bool {
    let is_in =
        |case: fn(&u8) -> bool| words(body, &ALNUM).all(|word| word.iter().all(case) || DIGIT.all(word));
    is_in(u8::is_ascii_lowercase) || is_in(u8::is_ascii_uppercase)
}

impl Format {
    /// Where the separator stands in a body whose prefix also starts ordinary words.
    fn separator(&self) -> Option<(usize, u8)> {
        match self.prefix {
            "pat" => Some((14, b'.')),
            "re_" => Some((8, b'_')),
            _ => None,
        }
    }

    fn is_real(&self, body: &[u8]) -> bool {
        let shaped = match self.kind {
            "jwt" => body.split(|&byte| byte == b'.').filter(|part| !part.is_empty()).count() >= 3,
            "aws_access_key" => true,
            _ if self.separator().is_some() && words(body, &ALNUM).count() != 2 => false,
            // A line of base64 can start like a Facebook token, which has no long run of one letter.
            "facebook_token" => !contains(body, "AAAA"),
            _ => !is_a_name(body) || is_random(body),
        };
        shaped && !is_placeholder(body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::content::Scanner;
    use crate::content::tests::made_up;

    #[test]
    fn every_format_is_found_at_both_lengths_and_its_placeholder_is_not() {
        for format in FORMATS {
            for length in [format.min, format.max] {
                let mut body = made_up(format.prefix, length, format.body);
                if format.kind == "jwt" {
                    body.replace_range(10..13, ".e.");
                }
                if let Some((at, separator)) = format.separator() {
                    body.replace_range(at..=at, &char::from(separator).to_string());
                }
                let token = format!("{}{body}", format.prefix);
                let hits = Scanner::default().scan(&format!(
                    "see {token}, or {}{}",
                    format.prefix,
                    "x".repeat(length)
                ));
                assert_eq!(hits, [Hit::secret(format.kind, 4..4 + token.len())], "{token}");
            }
        }
    }
}
