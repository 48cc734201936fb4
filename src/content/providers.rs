//! Tokens that their provider marks with a prefix. A new format is one row.

use super::bytes::{ALNUM, BASE64, Class, DOTTED, HEX, UPPER, WORD, byte_at, byte_before, past_escape};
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
    format("jwt", "eyJ", &DOTTED, 36, 8000),
];

/// For the first and the second byte of a prefix, a bit for each row that has this byte there.
static ROWS_BY_BYTE: [[u128; 256]; 2] = {
    let (mut rows, mut row) = ([[0; 256]; 2], 0);
    while row < FORMATS.len() {
        let prefix = FORMATS[row].prefix.as_bytes();
        rows[0][prefix[0] as usize] |= 1 << row;
        rows[1][prefix[1] as usize] |= 1 << row;
        row += 1;
    }
    rows
};

pub fn find(text: &[u8], hits: &mut Vec<Hit>) {
    for run in ANY_TOKEN.runs(text, MIN_TOKEN) {
        let mut at = past_escape(text, run.start);
        while at + MIN_TOKEN <= run.end {
            at = token_at(text, at, hits).unwrap_or_else(|| ALNUM.end(text, at) + 1);
        }
    }
}

/// Notes the token at `at`, if there is one. Returns the end of what has a token's shape, real or not.
fn token_at(text: &[u8], at: usize, hits: &mut Vec<Hit>) -> Option<usize> {
    let mut rows = ROWS_BY_BYTE[0][usize::from(text[at])] & ROWS_BY_BYTE[1][usize::from(text[at + 1])];
    while rows != 0 {
        let format = &FORMATS[rows.trailing_zeros() as usize];
        rows &= rows - 1;
        if !text[at..].starts_with(format.prefix.as_bytes()) {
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

impl Format {
    fn is_real(&self, body: &[u8]) -> bool {
        let shaped = match self.kind {
            "jwt" => body.split(|&byte| byte == b'.').filter(|part| !part.is_empty()).count() >= 3,
            "aws_access_key" => true,
            _ => is_random(body) || (ALNUM.all(body) && body.iter().any(u8::is_ascii_digit)),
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
