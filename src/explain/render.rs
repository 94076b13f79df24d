//! `--explain` as text of 80 columns, and as JSON.

use super::forecast::{Forecast, Role, Row};
use super::stages::Stages;
use super::today::{Fate, Outcome};
use crate::base::bytes;
use crate::base::signal::Signal;
use crate::inspect::sockets::sorted;
use crate::log::Seconds;

const WIDTH: usize = 80;
const NAME_WIDTH: usize = 28;

/// `text` after `lead`, with further lines under its start.
fn wrap(lead: &str, text: &str) -> String {
    let indent = lead.chars().count();
    let (mut out, mut column) = (String::from(lead), indent);
    for word in bytes::one_line(text).split(' ') {
        let length = word.chars().count();
        if column > indent && column + 1 + length > WIDTH {
            out.push_str(&format!("\n{:indent$}", ""));
            column = indent;
        }
        out.push_str(if column > indent { " " } else { "" });
        out.push_str(word);
        column += length + usize::from(column > indent);
    }
    out + "\n"
}

fn string(text: &str) -> String {
    format!("\"{}\"", bytes::json(text))
}

fn array(items: &mut dyn Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(","))
}

fn timeline(stages: &Stages) -> String {
    stages.rows.iter().map(|(at, what)| wrap(&format!("{:>8}  ", Seconds(*at).to_string()), what)).collect()
}

fn timeout(stages: &Stages) -> String {
    // With no --grace there is no figure that is safe to paste.
    if stages.is_open_ended {
        format!("({} + the app's own time)", stages.timeout())
    } else {
        stages.timeout().to_string()
    }
}

fn stages_json(stages: &Stages) -> String {
    let rows = array(&mut stages.rows.iter().map(|(at, what)| {
        format!(r#"{{"at":{},"what":{}}}"#, Seconds(*at).to_string().trim_end_matches('s'), string(what))
    }));
    format!(
        r#""stages":{rows},"platform_timeout":{},"plus_apps_own_time":{}"#,
        stages.timeout(),
        stages.is_open_ended
    )
}

pub fn plan_text(stages: &Stages) -> String {
    let (timeline, needed) = (timeline(stages), timeout(stages));
    format!(
        "A stop, with every stage at its longest. Each ends as soon as its work is done.\n\n{timeline}\n\
         The platform has to allow {needed} seconds:\n  terminationGracePeriodSeconds: {needed}\n  docker stop -t {needed}\n"
    )
}

pub fn plan_json(stages: &Stages) -> String {
    format!("{{{}}}\n", stages_json(stages))
}

fn role(role: Role) -> &'static str {
    match role {
        Role::App => "app",
        Role::Wrapper => "wrapper",
        Role::Launcher => "launcher",
        Role::Script => "script",
        Role::Sidecar => "sidecar",
        Role::Job => "job",
        Role::Worker => "worker",
        Role::Placeholder => "placeholder",
    }
}

fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Told => "told",
        Outcome::EndsAtOnce => "ends-at-once",
        Outcome::KilledUntold => "killed-untold",
        Outcome::KilledEarly => "killed-early",
        Outcome::NeverTold => "never-told",
        Outcome::Depends => "depends",
    }
}

fn signal(signal: &Signal) -> String {
    if *signal == Signal::STOP { "pause".into() } else { signal.to_string() }
}

pub struct Answer<'a> {
    pub init: &'a str,
    /// Empty under drainit.
    pub today: &'a [Fate],
    pub forecast: &'a Forecast<'a>,
    pub loses_work: bool,
}

impl Answer<'_> {
    /// The process's own, and its parent's.
    fn pids(&self, place: usize) -> [i32; 2] {
        self.forecast
            .world
            .entries
            .get(place)
            .map(|entry| [entry.pid, entry.stat.parent].map(|pid| pid.as_raw()))
            .unwrap_or_default()
    }

    /// Counted from 1, for each row that is told.
    fn turns(&self) -> impl Iterator<Item = (&Row, Option<usize>)> {
        let steps = sorted(self.forecast.rows.iter().filter_map(|row| row.step));
        self.forecast
            .rows
            .iter()
            .map(move |row| (row, row.step.map(|step| steps.partition_point(|&other| other <= step))))
    }

    fn row_text(&self, row: &Row, turn: Option<usize>) -> String {
        let count = if row.count > 1 { format!(" x{}", row.count) } else { String::new() };
        let name: String =
            bytes::one_line(&format!("{:indent$}{}", "", row.name, indent = row.depth.min(8) * 2))
                .chars()
                .take(NAME_WIDTH - count.len())
                .collect();
        let mut parts: Vec<String> = row.gets.iter().map(signal).collect();
        parts.extend(row.last_call.map(|signal| format!("{signal} at the last call")));
        let mut gets = match (turn, row.role) {
            (Some(turn), _) => format!("{turn}. {}", parts.join(", ")),
            (None, Role::Worker) => "left to its parent".into(),
            (None, Role::Job) => "left to finish".into(),
            (None, _) => "nothing from drainit".into(),
        };
        if let Some(above) = row.depends_on.as_ref().filter(|_| turn.is_some()) {
            gets.push_str(&format!(", unless {above} passes it on"));
        }
        let ports: Vec<String> = row.ports.iter().map(|port| format!(" :{port}")).collect();
        let taken_for =
            format!("{}{}", role(row.role), ports.iter().take(2).map(String::as_str).collect::<String>());
        gets.push_str(&if ports.len() > 2 {
            format!("; also on{}", ports.iter().skip(2).map(String::as_str).collect::<String>())
        } else {
            String::new()
        });
        wrap(&format!("{:>6}  {:NAME_WIDTH$} {taken_for:13} ", self.pids(row.place)[0], name + &count), &gets)
    }

    pub fn text(&self) -> String {
        let (forecast, is_drainit) = (self.forecast, self.init == "drainit");
        let mut out = String::new();
        if !is_drainit {
            out += &wrap("", &format!("Today, with {} as PID 1:", self.init));
            out.extend(self.today.iter().map(|fate| wrap("  ", &fate.text)));
            out += "\nUnder drainit:\n";
        }
        out += &format!("{:>6}  {:NAME_WIDTH$} {:13} GETS, IN THIS ORDER\n", "PID", "PROCESS", "TAKEN FOR");
        out.extend(self.turns().map(|(row, turn)| self.row_text(row, turn)));
        out += &format!(
            "\n{}\nThe platform has to allow {} seconds.\n",
            timeline(&forecast.stages),
            timeout(&forecast.stages)
        );
        let names: Vec<&str> =
            forecast.code_of.iter().filter_map(|&row| Some(forecast.rows.get(row)?.name.as_str())).collect();
        out += &wrap(
            "",
            &match (names.join(" or "), forecast.clean_code) {
                (names, code) if names.is_empty() => format!("The exit code is {code}."),
                (names, 0) => format!("The exit code is that of {names}."),
                (names, code) => {
                    format!("The exit code is that of {names} if it fails, and otherwise {code}.")
                }
            },
        );
        for risk in &forecast.risks {
            out += &format!(
                "\n{}{}",
                wrap(if risk.loses_work { "LOSS: " } else { "Note: " }, &risk.problem),
                wrap("      ", &risk.cure)
            );
        }
        out + match (self.loses_work, is_drainit) {
            (true, true) => "\nA stop would lose work.\n",
            (true, false) => "\nA stop loses work today.\n",
            (false, _) => "\nNo loss of work is seen.\n",
        }
    }

    pub fn json(&self) -> String {
        let forecast = self.forecast;
        let today = array(&mut self.today.iter().map(|fate| {
            let [pid, _] = self.pids(fate.place);
            format!(
                r#"{{"pid":{pid},"name":{},"outcome":"{}","text":{}}}"#,
                string(&fate.name),
                outcome(fate.outcome),
                string(&fate.text)
            )
        }));
        let processes = array(&mut self.turns().map(|(row, turn)| {
            let ([pid, parent], turn) = (self.pids(row.place), turn.map_or("null".into(), |turn| turn.to_string()));
            let (ports, gets) = (array(&mut row.ports.iter().map(u32::to_string)), array(&mut row.gets.iter().map(|got| string(&signal(got)))));
            let (name, count, role, depends) = (string(&row.name), row.count, role(row.role), row.depends_on.is_some());
            format!(r#"{{"pid":{pid},"parent":{parent},"name":{name},"count":{count},"role":"{role}","ports":{ports},"turn":{turn},"gets":{gets},"depends":{depends}}}"#)
        }));
        let code_of = array(
            &mut forecast
                .code_of
                .iter()
                .filter_map(|&row| Some(self.pids(forecast.rows.get(row)?.place)[0].to_string())),
        );
        let risks = array(&mut forecast.risks.iter().map(|risk| {
            let ([pid, _], problem, cure) =
                (self.pids(risk.place), string(&risk.problem), string(&risk.cure));
            format!(
                r#"{{"kind":"{}","pid":{pid},"loses_work":{},"problem":{problem},"cure":{cure}}}"#,
                risk.kind, risk.loses_work
            )
        }));
        let (init, loses_work, stages, code) =
            (string(self.init), self.loses_work, stages_json(&forecast.stages), forecast.clean_code);
        format!(
            r#"{{"init":{init},"loses_work":{loses_work},"today":{today},"processes":{processes},{stages},"exit_code":{{"of":{code_of},"if_clean":{code}}},"risks":{risks}}}"#
        ) + "\n"
    }
}
