//! The inits that are compared, and the command lines that start them.

use std::process::Command;
use std::time::Duration;
use std::{env, fmt};

use crate::network::HEALTH_ADDRESS;
use crate::stage::Stage;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Init {
    Drainit,
    TiniStatic,
    Catatonit,
    Tino,
}

impl Init {
    pub const ALL: [Self; 4] = [Self::Drainit, Self::TiniStatic, Self::Catatonit, Self::Tino];

    pub fn program(self) -> &'static str {
        match self {
            Self::Drainit => "drainit",
            Self::TiniStatic => "tini-static",
            Self::Catatonit => "catatonit",
            Self::Tino => "tino",
        }
    }

    /// `INIT [OPTIONS] -- APP...`
    pub fn command(self, stage: &Stage, setup: Setup, app: &[&str]) -> Command {
        let mut command = bare_command(stage, &[&stage.init(self).to_string_lossy()]);
        if self == Self::Drainit {
            command.args(setup.flags().split_whitespace());
            command.envs(setup.variables().iter().copied());
        }
        command.arg("--").args(app);
        command
    }
}

impl fmt::Display for Init {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.program())
    }
}

/// A command with no init, in an environment as small as a container's.
pub fn bare_command(stage: &Stage, words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(stage.folder());
    command.env_clear().env("HOME", stage.folder());
    command.env("PATH", env::var_os("PATH").unwrap_or_default());
    command
}

/// How drainit is configured. The peers always run with no options.
#[derive(Clone, Copy, PartialEq)]
pub enum Setup {
    Plain,
    Grace(Duration),
    /// A web server's usual options.
    Flags,
    /// The same settings as `Flags`.
    Variables,
    Health,
    HealthAndStopFile,
    /// Every option that can be combined with the others.
    Everything,
}

impl Setup {
    fn flags(self) -> String {
        match self {
            Self::Grace(time) => format!("--grace {}ms", time.as_millis()),
            Self::Flags => "--grace 25s --drain 5s --drain-quiet 500ms".into(),
            Self::Health => format!("--health {HEALTH_ADDRESS}"),
            Self::HealthAndStopFile => Self::Health.flags() + " --stop-file run/stop",
            Self::Everything => format!(
                "{} {} --stop-on TERM,INT,QUIT --rewrite HUP:USR2 --target app --ok-exit 143 \
                 --wait-all --parent-death TERM -s -w --user 65534:65534 --workdir . --expand-env \
                 --port 8080 --pre-stop http://127.0.0.1:8080/0 --post-stop true \
                 --stop-with signal:TERM --hook-timeout 2s --hook-retries 1 --escalate 10s:QUIT \
                 --restart on-failure:3 --app app -v --log-format json",
                Self::Flags.flags(),
                Self::HealthAndStopFile.flags(),
            ),
            Self::Plain | Self::Variables => String::new(),
        }
    }

    fn variables(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Variables => {
                &[("DRAINIT_GRACE", "25s"), ("DRAINIT_DRAIN", "5s"), ("DRAINIT_DRAIN_QUIET", "500ms")]
            }
            _ => &[],
        }
    }
}
