//! Finds the programs that the stack needs. The user's own serve where they fit; conda-forge has the rest.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
};

use anyhow::{Context, Result, bail, ensure};
use process::Process;

use crate::root;

pub struct Program {
    name: &'static str,
    /// What conda-forge calls it, with what it needs beside it.
    packages: &'static [&'static str],
    /// The argument that prints its version, the text before the number, and the oldest version that fits.
    version: Option<(&'static str, &'static str, [u32; 2])>,
}

pub const REDIS: Program = Program::versioned("redis-server", &["redis-server=8"], ("--version", "v=", [7, 0]));
pub const MYSQL: Program =
    Program::versioned("mysqld", &["mysql-server=9", "mysql-client=9"], ("--version", "Ver ", [8, 4]));
pub const NGINX: Program = Program::versioned("nginx", &["nginx"], ("-v", "nginx/", [1, 22]));
pub const NODE: Program = Program::versioned("node", &["nodejs=26"], ("--version", "v", [26, 0]));
pub const VALKEY: Program = Program::any("valkey-server", &["valkey-server"]);
pub const PROMETHEUS: Program = Program::any("prometheus", &["prometheus"]);
pub const FAKETIME: Program = Program::any("faketime", &["libfaketime"]);
pub const OPENSSL: Program = Program::any("openssl", &["openssl"]);
pub const SELENE: Program = Program::any("selene", &["selene"]);
pub const STYLUA: Program = Program::any("stylua", &["stylua"]);
pub const SHELLCHECK: Program = Program::any("shellcheck", &["shellcheck"]);
pub(crate) const SPIN: Program = Program::versioned("spin", &[], ("--version", "spin ", [4, 1]));

impl Program {
    const fn any(name: &'static str, packages: &'static [&'static str]) -> Self {
        Self { name, packages, version: None }
    }

    const fn versioned(
        name: &'static str,
        packages: &'static [&'static str],
        version: (&'static str, &'static str, [u32; 2]),
    ) -> Self {
        Self { name, packages, version: Some(version) }
    }

    pub fn command(&self) -> Result<Command> {
        self.path().map(Command::new)
    }

    /// A variable such as `STAMPEDE_REDIS_SERVER` or `STAMPEDE_MYSQLD` names a program to use whatever its version.
    pub fn path(&self) -> Result<PathBuf> {
        static INSTALLING: Mutex<()> = Mutex::new(());
        if let Some(chosen) = env::var_os(format!("STAMPEDE_{}", self.name.to_uppercase().replace('-', "_"))) {
            return Ok(chosen.into());
        }
        if let Some(own) = self.installed() {
            return Ok(own);
        }
        let _alone = INSTALLING.lock();
        let prefix = root(".tools").join(self.name);
        let find =
            || ["bin", "sbin"].map(|folder| prefix.join(folder).join(self.name)).into_iter().find(|path| path.exists());
        if find().is_none() {
            self.install(&prefix)?;
        }
        find().with_context(|| format!("conda-forge's {} has no {}", self.packages[0], self.name))
    }

    pub(crate) fn installed(&self) -> Option<PathBuf> {
        // Debian keeps servers in /usr/sbin, which is not on a user's PATH.
        let path = format!("{}:/usr/sbin", env::var("PATH").unwrap_or_default());
        which::which_in_global(self.name, Some(path)).ok()?.find(|program| self.fits(program))
    }

    fn fits(&self, program: &Path) -> bool {
        let Some((argument, marker, oldest)) = self.version else { return true };
        let Ok(output) = Command::new(program).arg(argument).output() else { return false };
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let number = text.split_once(marker).map_or("", |(_, number)| number);
        let version: Vec<u32> = number.split('.').take(2).filter_map(|part| part.parse().ok()).collect();
        // MariaDB also answers to mysqld, but it would hide faults that only MySQL shows.
        version[..] >= oldest[..] && !text.contains("MariaDB")
    }

    fn install(&self, prefix: &Path) -> Result<()> {
        let Ok(micromamba) = which::which("micromamba") else {
            let oldest =
                self.version.map(|(.., [major, minor])| format!(" {major}.{minor} or later")).unwrap_or_default();
            bail!(
                "{}{oldest} is not on PATH. Install it, or install micromamba (https://mamba.readthedocs.io) so that ./dev can get it.",
                self.name
            );
        };
        eprintln!("==> Getting {} from conda-forge into .tools/", self.name);
        let mut create = Command::new(micromamba);
        create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        let status = create.arg(prefix).args(self.packages).stdout(std::io::stderr()).status()?;
        ensure!(status.success(), "micromamba could not install {}", self.packages.join(" and "));
        Ok(())
    }
}

/// For what conda-forge lacks. It is installed only for root on Debian, as in CI.
pub async fn from_debian(package: &str, programs: &[&str]) -> Result<PathBuf> {
    let find = || programs.iter().find_map(|program| which::which(program).ok());
    if find().is_none() && nix::unistd::geteuid().is_root() && which::which("apt-get").is_ok() {
        eprintln!("==> Installing {package} with apt-get");
        let install =
            format!("apt-get update -qq && apt-get install -qqy --no-install-recommends {package} >/dev/null");
        Process::run(Command::new("sh").args(["-c", &install]).env("DEBIAN_FRONTEND", "noninteractive"), None).await?;
    }
    find().with_context(|| format!("{} is not on PATH; Debian has it in the package {package}", programs[0]))
}
