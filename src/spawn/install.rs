//! `--install`.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// The copy gets its name only once it is whole, so a reader never finds half a file.
pub fn install(typed: &str) -> Result<(), String> {
    let is_directory = Path::new(typed).is_dir() || typed.ends_with('/');
    let target = if is_directory { format!("{}/drainit", typed.trim_end_matches('/')) } else { typed.into() };
    // Every init container is PID 1, so a pid would not make the name unique.
    let draft = PathBuf::from(format!("{target}.{}", crate::inspect::process::uptime().subsec_nanos()));
    let failed = |error: io::Error| format!("--install {target}: {error}");
    if fs::metadata(&target).is_ok_and(|file| !file.is_file()) {
        return Err(format!("--install {target}: it is there already, and is not a file"));
    }
    let binary = crate::inspect::read("/proc/self/exe").ok_or("--install: cannot read /proc/self/exe")?;
    let mut file = File::create_new(&draft).map_err(failed)?;
    let mut fill = || {
        file.write_all(&binary)?;
        file.set_permissions(Permissions::from_mode(0o755))?;
        file.sync_all()?;
        fs::rename(&draft, &target)
    };
    fill().inspect_err(|_| _ = fs::remove_file(&draft)).map_err(failed)
}
