//! Values, hooks and templates. Each NUL-separated word is an option's number and its value.
#![no_main]

use drainit::base::secret::Secret;
use drainit::config::Config;
use drainit::config::hook::Job;
use drainit::config::options::OPTIONS;

/// The value of `${A}`. Every character after the mark could change the shape of a request.
const VALUE: &str = "\u{a7}mark\u{a7} /?#&@\"\\<";

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (mut args, mut env) =
        (vec![Secret::new(b"drainit")], vec![Secret::new(format!("A={VALUE}").as_bytes())]);
    for (&choice, value) in data.split(|&b| b == 0).filter_map(<[u8]>::split_first) {
        let long = OPTIONS[usize::from(choice & 63) % OPTIONS.len()].long;
        match choice >> 6 {
            0 => args.push(Secret::new(value)),
            1 => env.push(Secret::new(&[b"DRAINIT_", long.as_bytes(), b"=", value].concat())),
            _ => args.push(Secret::new(&[b"--", long.as_bytes(), b"=", value].concat())),
        }
    }
    args.push(Secret::new(b"app"));
    let mut config = Config::default();
    let said = config.read(args, env).map_or_else(|refusal| refusal, |()| drainit::explain::plan(&config));
    // The fuzzer may learn the mark, and type it where it is no secret.
    if String::from_utf8_lossy(data).contains("mark") {
        return;
    }
    assert!(![said, config.warnings.concat(), config.program.clone()].concat().contains("mark"));
    for (_, _, hook) in config.hooks.all() {
        let Ok(Some(Job::Http(request))) = hook.job(&config.env) else { continue };
        let message = String::from_utf8_lossy(request.message.expose());
        let target = message.split(' ').nth(1).unwrap();
        assert_eq!(
            target.matches("mark").count(),
            target.matches("mark%C2%A7%20%2F%3F%23%26%40%22%5C%3C").count()
        );
    }
});
