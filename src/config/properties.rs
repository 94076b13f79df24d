//! A secret appears in no message, and a value arrives as the text that it was.

use super::hook::Job;
use super::*;
use proptest::prelude::*;
use proptest::sample::select;

const SECRET: &str = "s3cret";

/// The ways in which a password gets into a command line. `@` is the password.
const TYPED: &[&[&str]] = &[
    &["--pre-stop", "notify --token @"],
    &["--pre-stop", "'notify --token @'"],
    &["--pre-stop", "notify --token @ 'open"],
    &["--pre-stop", "TOKEN=@ notify"],
    &["--pre-stop", "${VALUE} a|b"],
    &["--pre-stop", "${NONE:-@}"],
    &["--post-stop", "POST http://h/services/@?key=@#@"],
    &["--post-stop", "https://me:@AT h/"],
    &["--stop-with", "http://me:@ATh/${NONE}"],
    &["--stop-with", "http://me:@/x ATh/"],
    &["--pre-stop", "http://${VALUE}/"],
    &["--pre-stop", "h:80/@/$ID"],
    &["--hook-header", "Authorization: Bearer @"],
    &["--hook-header", "Bearer @"],
    &["--hook-header", "Authorization:", "@"],
    &["--hook-body", "{\"key\": @${VALUE}}"],
    &["--probe", "https://h/@"],
    &["--grace", "http://h/@"],
    &["--port", "key=@"],
    &["--password=@"],
    &["--token @"],
    &["--wait-all=@"],
    &["--expand-env"],
    &["--explain"],
    &["app --password @"],
    &["PASSWORD=@", "app"],
    &["${VALUE}"],
    &["app", "@"],
];

fn secrets(words: &[String]) -> Vec<Secret> {
    words.iter().map(|word| Secret::new(word.as_bytes())).collect()
}

/// All that drainit could say of a configuration.
fn messages(args: &[String], env: &[String]) -> Vec<String> {
    let mut config = Config::default();
    let refusal = config.read(secrets(args), secrets(env)).err();
    let hooks = config.hooks.all().map(|(id, ..)| config.hooks.name(id));
    let program = refusal.is_none().then(|| config.program.clone());
    hooks.chain(refusal).chain(config.warnings.clone()).chain(program).collect()
}

fn unescaped(json: &str) -> String {
    let mut rest = json.chars();
    std::iter::from_fn(|| match rest.next()? {
        '"' => panic!("the string ends early: {json}"),
        '\\' => match rest.next()? {
            'n' => Some('\n'),
            'r' => Some('\r'),
            'u' => char::from_u32(u32::from_str_radix(&rest.by_ref().take(4).collect::<String>(), 16).ok()?),
            other => Some(other),
        },
        other => Some(other),
    })
    .collect()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_secret_appears_in_no_message(typed in prop::collection::vec(select(TYPED), 1..5), around in "[ -~]{0,3}") {
        let secret = format!("{SECRET}{around}");
        let words = typed.concat().into_iter().map(|word| word.replace('@', &secret).replace("AT", "@"));
        let args: Vec<String> = ["drainit".into()].into_iter().chain(words).chain(["app".into()]).collect();
        let said = messages(&args, &[format!("VALUE=run {secret}")]);
        prop_assert!(said.iter().all(|message| !message.contains(SECRET)), "{said:?}");
    }

    #[test]
    fn a_value_comes_out_as_it_went_in_or_is_refused(value in "[^\\x00]{1,12}|[ -~]{1,12}", is_form: bool) {
        let (kind, body) = if is_form { ("application/x-www-form-urlencoded", "v=${V}") } else { ("application/json", "\"${V}\"") };
        let content_type = format!("Content-Type: {kind}");
        let args = ["drainit", "--pre-stop", "POST http://h/${V}?${V}", "--hook-header", "X: ${V}", "--hook-header", &content_type, "--hook-body", body, "app"];
        let (mut config, text) = (Config::default(), value.trim_ascii());
        if config.read(secrets(&args.map(String::from)), secrets(&[format!("V={value}")])).is_err() {
            prop_assert!(["", ".", ".."].contains(&text) || text.chars().any(|c| c.is_ascii_control() && c != '\t'));
            return Ok(());
        }
        let Ok(Some(Job::Http(request))) = config.hooks.all().next().unwrap().2.job(&config.env) else { panic!("no request") };
        let (message, mut headers) = (request.message.expose(), [httparse::EMPTY_HEADER; 8]);
        let mut parsed = httparse::Request::new(&mut headers);
        let sent = str::from_utf8(&message[parsed.parse(message).unwrap().unwrap()..]).unwrap();
        let decoded = |part: &str| String::from_utf8(percent_encoding::percent_decode_str(part).collect()).unwrap();
        let parts: Vec<String> = parsed.path.unwrap().split(['/', '?', '&', '#', '+']).skip(1).map(decoded).collect();
        prop_assert_eq!(parts, [text; 2]);
        prop_assert_eq!((parsed.headers.len(), parsed.headers[0].value), (6, text.as_bytes()));
        let inside = if is_form { sent.strip_prefix("v=") } else { sent.strip_prefix('"').and_then(|sent| sent.strip_suffix('"')) }.unwrap();
        prop_assert_eq!(if is_form { decoded(inside.split(['&', '+']).next().unwrap()) } else { unescaped(inside) }, text);
    }
}
