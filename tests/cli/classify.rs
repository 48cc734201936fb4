//! `pd classify`

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn a_text_gets_its_tags_and_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("shop/pd-rules.yaml", "markers: [ACME RESTRICTED]\n");
    for (text, tags, line) in [
        ("Please write to ida@example.com today.", json!(["pii"]), json!(1)),
        ("\u{feff}Plan\r\n\r\nAcme Restricted\r\n", json!(["internal"]), json!(3)),
        ("\nCONFIDENTIAL\nida@example.com", json!(["pii", "internal"]), json!(2)),
        ("Nothing to see.", json!([]), json!(null)),
        ("", json!([]), json!(null)),
    ] {
        let found = &sandbox.pd_with(&["classify", "--format", "json"], text).exits(0).json()[0];
        assert_eq!((&found["tags"], &found["lines"][0]["line"]), (&tags, &line), "{text}");
    }
    sandbox.pd_with(&["classify"], "Write to ida@example.com.").exits(0).says("pii\n").says("Write to [pii:");
}

#[test]
fn no_value_is_shown_in_any_form() {
    let sandbox = Sandbox::new();
    let value = ["q7Zx", "9Lk2", "Vb8N", "w4Rt", "6Yp1"].concat();
    let encoded = STANDARD.encode(&value);
    let padding = "word ".repeat(1000);
    let text = format!("API_KEY={value}\n{padding}ida@example.com x{value}x {encoded} \x1b[2J {padding}");
    for format in ["text", "json"] {
        let run = sandbox.pd_with(&["classify", "--format", format], text.as_str()).exits(0);
        let run = run.says("API_KEY=[secret:").says("word [pii:");
        for hidden in [&value, &encoded, "ida@", "\x1b", &padding] {
            assert!(!run.out.contains(hidden), "{}", run.out);
        }
    }
}

#[test]
fn less_makes_a_secret_in_a_sensitive_file() {
    let sandbox = Sandbox::new();
    let names = [".env", ".env.example", "notes.txt"];
    for name in names {
        sandbox.write(&format!("shop/{name}"), "SESSION_SECRET=keyboard cat\n");
    }
    let run = sandbox.pd(&[&["classify"], &names[..]].concat()).exits(0);
    run.says(".env: secret").says(".env.example: no tags").says("notes.txt: no tags");
}

#[test]
fn a_file_that_cannot_be_read_does_not_stop_the_others() {
    let sandbox = Sandbox::new();
    sandbox.write("shop/logo.png", b"\x89PNG\0\0");
    sandbox.write("shop/latin.txt", b"Ren\xe9 <rene@example.com>");
    let huge = sandbox.write("shop/huge.txt", "a".repeat(10_000));
    std::fs::File::options().write(true).open(huge).unwrap().set_len(1 << 30).unwrap();
    let run = sandbox.pd(&["classify", "logo.png", "gone.txt", ".", "huge.txt", "latin.txt"]).exits(1);
    let run = run.says("logo.png: binary").says("gone.txt: No such file").says(".: Is a directory");
    run.says("huge.txt: larger than the limit of 64 MiB").says("latin.txt: pii");
}
