use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::bytes::{ALNUM, Class};
use super::hit::Hit;
use super::*;
use crate::model::Tag;

/// Random-looking letters and digits of a class, the same for the same seed.
pub fn made_up(seed: &str, length: usize, class: &Class) -> String {
    let fingerprinter = fingerprinter();
    let bytes =
        (0..).flat_map(|round| fingerprinter.digest(format!("{seed}{round}").as_bytes()).to_be_bytes());
    bytes.filter(|&byte| class.has(byte) && ALNUM.has(byte)).take(length).map(char::from).collect()
}

fn fingerprinter() -> Fingerprinter {
    Fingerprinter::new([7; 32])
}

fn key() -> String {
    made_up("key", 32, &ALNUM)
}

fn knowing(values: &[&str]) -> KnownValues {
    let mut known = KnownValues::default();
    for value in values {
        assert!(known.insert(fingerprinter().fingerprint(Tag::Secret, value)));
    }
    known
}

/// Each line is a text in which ‹these marks› surround every hit. `§` is a random key, `¶` a line break.
fn check(scanner: Scanner, tag: Tag, cases: &str) {
    let mut wrong = Vec::new();
    for case in cases.lines().map(str::trim).filter(|case| !case.is_empty()) {
        let case = case.replace('§', &key()).replace('¶', "\n").replace("KEY~", "KEY-----");
        let mut text = case.replace(['‹', '›'], "");
        let hits = scanner.scan(&text);
        for hit in hits.iter().rev() {
            text.insert(hit.range.end, '›');
            text.insert(hit.range.start, '‹');
        }
        if text != case || hits.iter().any(|hit| hit.tag != tag) {
            wrong.push(text);
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn secrets_by_name() {
    let cases = r#"
        PAY_API_KEY=‹§›
        export TOKEN="‹§›"; run
        {"client_secret": "‹§›", "id": "§"}
        {\"apiKey\":\"‹§›\"}
        const API_KEY: &str = "‹§›";
        os.environ['API_KEY'] = '‹§›'
        token := "‹§›"
        'secret' => '‹§›',
        db:¶  password: ‹hunter22›
        <password>‹hunter22›</password>
        the password is ‹§›.
        postgres://app:‹p@ss-w0rd›@db.example.net/shop
        redis://:‹ab+7/zQx›@cache:6379
        postgres://postgres:postgres@localhost http://host:8080/a@b https://u:${PASS}@host
        token = get_token_from_v2_endpoint(request)
        password = self.password2
        api_key = "your-api-key-here" TOKEN=$OTHER PASSWORD=changeme SECRET=<secret> TOKEN= make
        token = "3f786850-e387-550f-dab8-36ed7e6dc881"
        checksum = "3f786850e387550fdab836ed7e6dc881de23001b"
        passwd: HTTPPasswordMgr¶private_key: rsa.RSAPrivateKey
        secret_name =  "§" max_tokens=4096 TOKEN_FILE=/run/token
    "#;
    check(Scanner::default(), Tag::Secret, cases);
}

#[test]
fn secrets_in_commands() {
    let cases = r#"
        curl -H "Authorization: Bearer ‹abc123def›" -H 'X-Api-Key: ‹k3y456›' host
        curl -u sam:‹swordfish› 'https://host/?a=1&api_key=‹abc123def›&b=2'
        tool --password ‹swordfish› --token=‹abc123def› --verbose
        mysql -u root -p‹swordfish› shop
        PGPASSWORD=‹swordfish› psql
        sshpass -p '‹two words›' ssh -p 222222 box
        curl -d '{"password":"‹swordfish›"}' -H 'Private-Token: ‹abc123def›' https://‹§›@example.net
        SSH_KEY=keys/id_ed25519 docker run --secret db-v2 acme/auth-token:v1.2.3-alpine3.18
        sed -i 's/PASSWORD=.*/PASSWORD=/' .env; grep "TOKEN=" .env
        docker login -u sam -p ‹swordfish›
        psql -c "alter user sam password '‹swordfish›'"
        machine example.net login sam password ‹swordfish›
        find / -name mysql -print; make TOKEN=$$TOKEN
        mysql -p shop; mkdir -p build; docker run -u 1000:1000 --name mysql -p3306:3306 mysql
        curl -H "Authorization: Bearer $TOKEN" -u "$USER:$PASS" host
        git commit -m "Add a --password option" && docker login --password-stdin
    "#;
    check(Scanner::default(), Tag::Secret, cases);
}

#[test]
fn private_keys() {
    let cases = r#"
        -----BEGIN RSA PRIVATE KEY~¶‹§§›¶‹§§›¶‹AbC=›¶-----END RSA PRIVATE KEY~¶§
        {"pem": "-----BEGIN PRIVATE KEY~\n‹§§›\n‹§›\n-----END PRIVATE KEY~\n"}
        1→-----BEGIN OPENSSH PRIVATE KEY~¶  2→‹§§›
        if line == "-----BEGIN PRIVATE KEY~" { parse_the_rest_of_the_document() }
        -----BEGIN PUBLIC KEY~¶§§¶-----END PUBLIC KEY~
    "#;
    check(Scanner::default(), Tag::Secret, cases);
}

#[test]
fn a_dotenv_file_as_people_type_it() {
    let cases = "
        A_PASSWORD=‹mon été à Paris›\r¶\r¶b_password=‹Hunter Two›  \r¶C_PASSWORD=‹密码密码›
        A_PASSWORD=‹keyboard cat› # why¶B_PASSWORD=‹ab#cd›¶C_PASSWORD=‹open sesame 42›
        A_PASSWORD= ‹swordfish›¶B_PASSWORD= #none¶C_PASSWORD= ¶export  D_TOKEN = \"‹два слова›\"
        # Keys\rA_PASSWORD=‹a&b;c(d›\rPORT=8080
        PGPASSWORD=‹hunter22› psql shop¶PGPASSWORD=‹swordfish› psql -l¶export A_TOKEN=‹swordfish› B=1
    ";
    check(Scanner { sensitive: true, ..Scanner::default() }, Tag::Secret, cases);
}

#[test]
fn own_markers_match_in_any_script_and_case() {
    let markers = &["Nur für intern".into(), "секретно".into(), "社外秘".into()];
    let cases = "İ ‹NUR FÜR INTERN›, ‹Секретно›, ‹社外秘›";
    check(Scanner { markers, ..Scanner::default() }, Tag::Internal, cases);
}

#[test]
fn sensitive_texts() {
    let cases = "
        ‹§›¶
        ‹hunter22›
        \u{feff}DB_PASSWORD=‹a&b;c(d›\r¶export SECRET='‹two words›' # why\r¶STRIPE=‹§›
        PORT=8080¶APP_ENV=development¶API_KEY=changeme¶TOKEN=¶URL=https://example.net/v1/items
        SIGNING_KEY=/etc/keys/app.pem¶GIT_SHA=3f786850e387550fdab836ed7e6dc881de23001b¶USE_AUTH=true
        db.example.net:5432:shop:sam:‹swordfish›
        machine example.net¶  login sam¶  password ‹swordfish›
        SESSION_SECRET=‹keyboard cat›¶TOKEN_ISSUER=shop¶JWT_SECRET_ALGORITHM=HS256
        ssh-ed25519 AAAA§ laptop
        development
    ";
    check(Scanner { sensitive: true, ..Scanner::default() }, Tag::Secret, cases);
}

#[test]
fn personal_data() {
    let cases = r"
        Write to ‹ida.marsh@mail.example.com›. Not to Me@Example.org or noreply@example.com.
        Ida,‹ida@example.co.uk›,‹+44 20 7946 0958›
        Author: Sam <sam@example.net>¶Signed-off-by: Sam <sam@example.net>
        git@github.com:a/b ftp://sam@example.net pkg@1.2.3 icon@2x.png x@self.weight \n@app.io
        authors = [¶  'Sam <sam@example.net>',¶]¶Copyright 2020 Sam <sam@example.net>
        ssh -i key deploy@box.example.net
        ‹(415) 555-0132›, ‹415-555-0132›, ‹+14155550132›, phone: ‹4155550132›
        ‹4111 1111 1111 1111› 12/30, ‹378282246310005›
        4111111111111112 1700000000000000 id=4111111111111111 0.4111111111111111 /tmp/4111111111111111
        ‹078-05-1120› ‹AB123456C› ‹12345678Z› ‹529.982.247-25› 000-12-3456
        ‹GB82 WEST 1234 5698 7654 32› ‹DE89370400440532013000› DE89370400440532013001
        2026-03-13 10:02:03 +0100 192.168.100.200 1.2.3 +1700000000 +3.14159265358
    ";
    check(Scanner { own_emails: &["me@example.org".into()], ..Scanner::default() }, Tag::Pii, cases);
}

#[test]
fn labels() {
    let cases = r#"
        ‹CONFIDENTIAL› - ‹internal use only›
        # Acme Corp ‹Confidential›
        **‹Do not distribute›**
        Classification: ‹confidential›
        This document is ‹confidential› and meant for the board.
        see the ‹Acme Restricted› plan
        Helper for the operators, for internal use only.
        Keep your password confidential.
        OAuth has confidential clients; confidentiality matters.
        confidential: true¶Level::Confidential¶"confidential",¶cat docs/confidential.md
        /// For internal use only.
    "#;
    check(Scanner { markers: &["ACME RESTRICTED".into()], ..Scanner::default() }, Tag::Internal, cases);
}

fn percent(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

#[test]
fn known_values_are_found_in_every_encoding() {
    let wrap = |text: String, with: &str| {
        text.as_bytes().chunks(20).map(String::from_utf8_lossy).collect::<Vec<_>>().join(with)
    };
    for value in [key().as_str(), "ab+7/z?>~é Q9"] {
        let (fingerprinter, known) = (fingerprinter(), knowing(&[value]));
        let masker = Masker::new(&fingerprinter, &known, Scanner::default());
        for lead in ["", "a", "ab"] {
            let plain = format!("{lead}{value}z");
            let base64 = STANDARD.encode(&plain);
            let forms = [
                URL_SAFE_NO_PAD.encode(&plain),
                wrap(base64.clone(), "\r\n"),
                wrap(base64.clone(), "\\n"),
                wrap(hex::encode_upper(&plain), "\n"),
                percent(&plain),
                percent(&plain).replace("%20", "+"),
                percent(&percent(&plain)),
                percent(&base64),
                STANDARD.encode(&base64),
                hex::encode(&base64),
                base64,
                plain,
            ];
            for form in forms {
                let text = format!("curl host/a{form} -v");
                assert_eq!(
                    masker.fingerprints(&text),
                    [fingerprinter.fingerprint(Tag::Secret, value)],
                    "{text}"
                );
                let masked = masker.mask(&text);
                let (before, mask) = masked.split_once("[secret:").unwrap();
                assert!(before.starts_with("curl host/a") && masked.ends_with(" -v"), "{masked}");
                assert!(text.len() - before.len() - mask[9..].len() >= value.len(), "{masked}");
            }
        }
        assert_eq!(masker.fingerprints(&value[..value.len() - 1]), []);
    }
}

#[test]
fn saved_values_are_found_again() {
    let (fingerprinter, mut saved) = (fingerprinter(), knowing(&["first-value"]).unsaved().to_vec());
    let prints = [
        fingerprinter.fingerprint(Tag::Secret, "first-value"),
        fingerprinter.fingerprint(Tag::Pii, "second-value"),
    ];
    let mut known = KnownValues::from_bytes(saved.clone());
    assert!(known.insert(prints[0]) && known.unsaved().is_empty());
    assert!(known.insert(prints[1]));
    saved.extend(known.unsaved());
    let known = KnownValues::from_bytes(saved);
    assert_eq!(
        Masker::new(&fingerprinter, &known, Scanner::default()).fingerprints("first-value second-value"),
        prints
    );
}

#[test]
fn a_prefix_inside_an_encoded_file_is_no_token() {
    let (token, blob) = (format!("EAA{}", made_up("token", 90, &ALNUM)), made_up("blob", 1200, &ALNUM));
    let found = |text: String| Scanner::default().scan(&text).len();
    assert_eq!(found(format!("{blob}/{token}+{blob}")), 0);
    assert_eq!(found(format!("{blob} /{token} {blob}")), 1);
}

#[test]
fn a_badges_token_is_public() {
    check(Scanner::default(), Tag::Secret, "https://ci.example.net/badge.svg?token=§ /api?token=‹§›");
}

#[test]
fn passwords_piped_to_sudo_or_given_to_openssl() {
    let cases = r#"
        echo ‹swordfish› | sudo -S make install¶echo -n '‹two words›'|sudo -k -S id
        printf '%s\n' "‹swordfish›" | sudo --stdin id¶sudo -S id <<< ‹swordfish›
        echo "$PASSWORD" | sudo -S id¶echo swordfish | sudo tee -a notes¶cat answer | sudo -S id
        echo swordfish | sudo pacman -S vim
        openssl enc -aes256 -pass pass:‹swordfish› -in a¶openssl rsa -passin 'pass:‹two words›'
        openssl enc -pass env:PHRASE -passout file:phrase -passin pass:$PHRASE
    "#;
    check(Scanner::default(), Tag::Secret, cases);
}

#[test]
fn personal_data_leaves_room_for_secrets() {
    let (fingerprinter, mut known) = (fingerprinter(), KnownValues::default());
    let mut fill = |tag| {
        (0..).take_while(|n| known.insert(fingerprinter.fingerprint(tag, &format!("{tag}-user-{n}")))).count()
    };
    assert_eq!([fill(Tag::Pii), fill(Tag::Secret)], [5_000, 5_000]);
}

#[test]
fn a_value_has_one_mask_however_it_is_found() {
    let (fingerprinter, key, nothing) = (fingerprinter(), key(), KnownValues::default());
    let mask = format!("[secret:{:08x}]", fingerprinter.digest(key.as_bytes()) >> 32);
    let known = knowing(&[&key]);
    let remembering = Masker::new(&fingerprinter, &known, Scanner::default());
    assert_eq!(remembering.mask(&format!("a{key}b {}", STANDARD.encode(&key))), format!("a{mask}b {mask}"));

    let mut masker = Masker::new(&fingerprinter, &nothing, Scanner::default());
    let line = format!("CONFIDENTIAL\nAPI_KEY={key}");
    assert_eq!(masker.mask(&line), format!("CONFIDENTIAL\nAPI_KEY={mask}"));
    assert!(masker.mask(&STANDARD.encode(&line)).ends_with(&mask));
    assert!(masker.mask(&percent(&line)).ends_with(&mask));
    assert_eq!(masker.mask(&key), key);
    masker.learn(&line);
    assert_eq!(masker.mask(&key), mask);
    assert_eq!(
        Vec::from_iter(masker.event.to_remember.clone()),
        [fingerprinter.fingerprint(Tag::Secret, &key)]
    );
    assert_eq!(
        masker.fingerprints(&format!("{key} {key}")),
        Vec::from_iter(masker.event.to_remember.clone())
    );
}

#[test]
fn tokens_that_are_marked_inside() {
    let hex = made_up("hex", 32, &super::bytes::HEX);
    check(Scanner::default(), Tag::Secret, &format!("‹{hex}-us14› {hex}-us-east 12:AA§ re_3§ path_to.§"));
}

fn fragments() -> impl Strategy<Value = String> {
    let pieces = "TOKEN|password|=|:| |\n|\"|'|\\|\\n|é|€|@|://|/|%41|%|+|-| -p| -u|curl|mysql|Bearer |<|>|[|]|.|ida|example.com|\
        4111111111111111|415-555-0132|GB82|0|ghp_|eyJ|BEGIN PRIVATE KEY|Confidential|hunter22|(|$";
    let pieces: Vec<_> = pieces.split('|').map(String::from).chain([key(), STANDARD.encode(key())]).collect();
    prop::collection::vec(prop::sample::select(pieces), 0..16).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn hits_are_orderly_and_masking_twice_changes_nothing(text in fragments(), sensitive: bool) {
        let scanner = Scanner { sensitive, ..Scanner::default() };
        let mut end = 0;
        for Hit { range, .. } in scanner.scan(&text) {
            prop_assert!(range.start >= end && text.get(range.clone()).is_some_and(|value| !value.is_empty()));
            end = range.end;
        }
        let (fingerprinter, known) = (fingerprinter(), knowing(&[&key()]));
        let masker = Masker::new(&fingerprinter, &known, scanner);
        let masked = masker.mask(&text);
        prop_assert!(!masked.contains(&key()));
        prop_assert_eq!(masker.mask(&masked), masked.as_ref());
    }

    #[test]
    fn a_learnt_secret_is_masked_in_a_damaged_example(
        example in prop::sample::select(Vec::from_iter(include_str!("../../tests/data/secrets.txt").lines())),
        damage in prop::collection::vec((any::<prop::sample::Index>(), fragments()), 1..4),
    ) {
        let mut chars: Vec<_> = example.replace(['‹', '›'], "").replace('¶', "\n").chars().collect();
        for (index, fragment) in damage {
            let at = index.index(chars.len());
            chars.splice(at..at, fragment.chars().take(at % 8));
        }
        let text = format!("{} {}", key(), String::from_iter(chars));
        let (fingerprinter, known) = (fingerprinter(), KnownValues::default());
        let mut masker = Masker::new(&fingerprinter, &known, Scanner::default());
        masker.learn_secret(&key());
        masker.learn(&text);
        prop_assert!(!masker.mask(&text).contains(&key()));
    }
}
