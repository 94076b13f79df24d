//! One folder with a copy of every program that is measured.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, process};

use anyhow::{Context, Result};

use crate::init::Init;

pub struct Stage(PathBuf);

impl Stage {
    /// The folder is open to all, because `--user` runs the app as nobody.
    pub fn new(drainit: &Path) -> Result<Self> {
        let folder = env::temp_dir().join(format!("drainit-bench-{}", process::id()));
        fs::create_dir(&folder)?;
        let stage = Self(folder);

        for init in Init::ALL {
            let source = match init {
                Init::Drainit => drainit.into(),
                peer => find_on_path(peer.program())?,
            };
            let copy = stage.init(init);
            fs::create_dir(copy.parent().expect("each init has a folder"))?;
            install(&source, &copy)?;
        }
        for app in ["app", "stamp"] {
            install(&env::current_exe()?.with_file_name(app), &stage.path(app))?;
        }
        fs::create_dir(stage.path("run"))?;
        Ok(stage)
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Each init keeps its usual file name, from which drainit takes its defaults. The paths
    /// are padded to one length, since that shifts the arguments and so the cost of copying them.
    pub fn init(&self, init: Init) -> PathBuf {
        let (folder, program) = (format!("{init:?}"), init.program());
        self.path(&format!("{folder:_<0$}/{program}", 24 - program.len()))
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// How a file got into the page cache changes what it costs to map, so all are written alike.
fn install(source: &Path, copy: &Path) -> Result<()> {
    let bytes = fs::read(source).with_context(|| format!("cannot read {}", source.display()))?;
    let mut file = File::create(copy)?;
    file.write_all(&bytes)?;
    file.set_permissions(fs::metadata(source)?.permissions())?;
    Ok(file.sync_all()?)
}

fn find_on_path(program: &str) -> Result<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
        .with_context(|| format!("{program} is not on PATH"))
}
