//! The report as one page that needs no server and no network. The page holds its data as JSON, and its script puts
//! recorded text only into text nodes.

mod data;
mod marks;

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

pub use data::Extras;

use crate::replay::Report;

const MARKUP: &str = include_str!("page/body.html");
const STYLE: &str = include_str!("page/style.css");
/// The files share one scope. `main.js` starts the page, so it comes last.
const SCRIPT: &str = concat!(
    include_str!("page/dom.js"),
    include_str!("page/data.js"),
    include_str!("page/address.js"),
    include_str!("page/overview.js"),
    include_str!("page/attention.js"),
    include_str!("page/timeline.js"),
    include_str!("page/list.js"),
    include_str!("page/details.js"),
    include_str!("page/changes.js"),
    include_str!("page/main.js"),
);

/// Beyond this, a browser takes longer to parse the data as HTML than to unpack it.
const MAX_PLAIN_BYTES: usize = 1 << 20;

/// The JSON as the text of a `<script>` element. If it is long, it is gzipped and in base64.
fn embedded(json: &str) -> io::Result<String> {
    if json.len() <= MAX_PLAIN_BYTES {
        // A `<` can stand only inside a JSON string, where this escape keeps it from ending the element.
        return Ok(json.replace('<', "\\u003c"));
    }
    let mut packed = GzEncoder::new(Vec::new(), Compression::default());
    packed.write_all(json.as_bytes())?;
    Ok(STANDARD.encode(packed.finish()?))
}

/// `why_none` is shown if there is no session.
pub fn page(
    out: &mut impl Write,
    sessions: &[(&Report, Extras)],
    is_many: bool,
    why_none: &str,
) -> io::Result<()> {
    let script = STANDARD.encode(Sha256::digest(SCRIPT));
    let data = embedded(&serde_json::to_string(&data::Page::new(sessions, is_many, why_none))?)?;
    writeln!(
        out,
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{script}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>pd report</title>
<style>{STYLE}</style>
</head>
<body>
{MARKUP}
<script type="application/json" id="data">{data}</script>
<script>{SCRIPT}</script>
</body>
</html>"#
    )
}
