use super::forecast::Forecast;
use super::render::Answer;
use super::today::{self, Outcome};
use crate::config::tests::read;
use crate::rule::tests::world;

fn answer(options: &str, tree: &str) -> (String, String) {
    let (world, config) = (world(&tree.replace('|', "\n")), read(&format!("drainit {options} app")).unwrap());
    let forecast = Forecast::of(&world, &config, true);
    let answer =
        Answer { init: "drainit", today: &[], forecast: &forecast, loses_work: forecast.loses_work() };
    (answer.text(), answer.json())
}

/// The values of a key, in the order that they stand.
fn values<'a>(json: &'a str, key: &str) -> Vec<&'a str> {
    json.split(&format!("\"{key}\":"))
        .skip(1)
        .map(|rest| rest.split([',', '}']).next().unwrap().trim_matches('"'))
        .collect()
}

#[test]
fn each_process_has_its_role() {
    let tree = "npm start # catch| sh x|  proxy # catch port=1 &|  flock|   server # catch port=80|    worker # forked|  tail -f x # &";
    assert_eq!(
        values(&answer("", tree).1, "role"),
        ["launcher", "script", "sidecar", "wrapper", "app", "worker", "placeholder"]
    );
}

#[test]
fn each_risk_is_found_and_only_some_lose_work() {
    for (options, tree, kinds, loses_work) in [
        ("", "app # catch", &[][..], false),
        ("", "app", &["no-handler"], true),
        ("", "sh x # catch| worker # catch", &["never-told"], true),
        ("--app worker", "sh x # catch| worker # catch", &[], false),
        ("", "sh x # catch| job # out=1| tee # in=1", &["job"], false),
        ("", "sh x # catch| app # catch &", &["depends"], false),
        ("", "sh -c 'app; more'| app # catch", &["lines-left"], false),
        ("", "sh -c app| app # ignore", &["killed"], true),
        ("-c", "sh -c app| app # catch", &["never-told"], true),
        ("", "app # unseen", &["unknown"], false),
        ("--app nope", "app # catch", &["no-such-app"], false),
    ] {
        let (_, json) = answer(options, tree);
        assert_eq!(
            (&values(&json, "kind")[..], values(&json, "loses_work")[0] == "true"),
            (kinds, loses_work),
            "{tree}"
        );
    }
}

#[test]
fn like_workers_fold_into_one_line_of_80_columns() {
    let name = "a-program-with-a-name-that-goes-on-and-on-and-on";
    let (text, json) = answer(
        "--pre-stop x --grace 20",
        &format!("{name} # catch port=80{}", format!("| {name} # port=80").repeat(500)),
    );
    assert_eq!(values(&json, "count"), ["1", "500"]);
    assert!(text.contains(" x500 ") && text.lines().all(|line| line.len() <= 80), "{text}");
}

#[test]
fn what_other_inits_do() {
    for (init, tree, wanted) in [
        (Some("tini"), "app # catch", Outcome::Told),
        (Some("tini"), "app", Outcome::EndsAtOnce),
        (Some("tini"), "nginx # catch", Outcome::EndsAtOnce),
        (Some("tini"), "npm start # catch| sh -c app|  app # catch", Outcome::KilledUntold),
        (Some("tini"), "npm start # catch| app # catch", Outcome::Told),
        (Some("tini"), "sh x # catch| app # catch", Outcome::NeverTold),
        (Some("tini"), "sh x # catch| app # catch &", Outcome::Depends),
        (Some("dumb-init"), "sh x| app # catch", Outcome::KilledEarly),
        (None, "sh x| app # catch", Outcome::NeverTold),
        (None, "app", Outcome::NeverTold),
    ] {
        let config = init.map(|init| read(&format!("{init} app")).unwrap());
        let fates = today::fates(&world(&tree.replace('|', "\n")), config.as_ref(), "init");
        assert!(fates.iter().map(|fate| fate.outcome).eq([wanted]), "{init:?} {tree}");
    }
}
