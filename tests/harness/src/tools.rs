//! Finds the programs that the stack needs. The user's own serve where they fit; conda-forge has the rest.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
};

use anyhow::{Context, Result, bail, ensure};

use crate::root;

pub struct Tool {
    program: &'static str,
    /// What conda-forge calls it, with what it needs beside it.
    packages: &'static [&'static str],
    /// The argument that prints its version, the text before the number, and the oldest version that fits.
    version: Option<(&'static str, &'static str, [u32; 2])>,
}

pub const REDIS: Tool = Tool::versioned("redis-server", &["redis-server=8"], ("--version", "v=", [7, 0]));
pub const MYSQL: Tool = Tool::versioned("mysqld", &["mysql-server=9", "mysql-client=9"], ("--version", "Ver ", [8, 4]));
pub const NGINX: Tool = Tool::versioned("nginx", &["nginx"], ("-v", "nginx/", [1, 22]));
pub const NODE: Tool = Tool::versioned("node", &["nodejs"], ("--version", "v", [20, 19]));
pub const VALKEY: Tool = Tool::any("valkey-server", &["valkey-server"]);
pub const PROMETHEUS: Tool = Tool::any("prometheus", &["prometheus"]);
pub const FAKETIME: Tool = Tool::any("faketime", &["libfaketime"]);
pub const OPENSSL: Tool = Tool::any("openssl", &["openssl"]);
pub const SELENE: Tool = Tool::any("selene", &["selene"]);
pub const STYLUA: Tool = Tool::any("stylua", &["stylua"]);
pub const SHELLCHECK: Tool = Tool::any("shellcheck", &["shellcheck"]);
const SPIN: Tool = Tool::versioned("spin", &[], ("--version", "spin ", [4, 1]));

impl Tool {
    const fn any(program: &'static str, packages: &'static [&'static str]) -> Self {
        Self { program, packages, version: None }
    }

    const fn versioned(
        program: &'static str,
        packages: &'static [&'static str],
        version: (&'static str, &'static str, [u32; 2]),
    ) -> Self {
        Self { program, packages, version: Some(version) }
    }

    pub fn command(&self) -> Result<Command> {
        self.path().map(Command::new)
    }

    /// A variable such as `STAMPEDE_REDIS_SERVER` or `STAMPEDE_MYSQLD` names a program to use whatever its version.
    pub fn path(&self) -> Result<PathBuf> {
        static INSTALLING: Mutex<()> = Mutex::new(());
        if let Some(chosen) = env::var_os(format!("STAMPEDE_{}", self.program.to_uppercase().replace('-', "_"))) {
            return Ok(chosen.into());
        }
        if let Some(own) = self.installed() {
            return Ok(own);
        }
        let _alone = INSTALLING.lock();
        let prefix = root(".tools").join(self.program);
        let find = || {
            ["bin", "sbin"].map(|folder| prefix.join(folder).join(self.program)).into_iter().find(|path| path.exists())
        };
        if find().is_none() {
            self.install(&prefix)?;
        }
        find().with_context(|| format!("conda-forge's {} has no {}", self.packages[0], self.program))
    }

    fn installed(&self) -> Option<PathBuf> {
        // Debian keeps servers in /usr/sbin, which is not on a user's PATH.
        let path = format!("{}:/usr/sbin", env::var("PATH").unwrap_or_default());
        which::which_in_global(self.program, Some(path)).ok()?.find(|program| self.fits(program))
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
                self.program
            );
        };
        eprintln!("==> Getting {} from conda-forge into .tools/", self.program);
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
        crate::process::Process::run(
            Command::new("sh").args(["-c", &install]).env("DEBIAN_FRONTEND", "noninteractive"),
            None,
        )
        .await?;
    }
    find().with_context(|| format!("{} is not on PATH; Debian has it in the package {package}", programs[0]))
}

/// What runs the components.
#[derive(Clone)]
pub enum Runtime {
    Spin(PathBuf),
    TestHost,
}

impl Runtime {
    /// `STAMPEDE_RUNTIME=test-host` passes Spin over.
    pub fn find() -> Self {
        let wants_spin = env::var("STAMPEDE_RUNTIME").as_deref() != Ok("test-host");
        SPIN.installed().filter(|_| wants_spin).map_or(Self::TestHost, Self::Spin)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Spin(_) => "Spin",
            Self::TestHost => "the test host (no Spin 4.1 or later is in use)",
        }
    }

    /// The start of a command line that takes the flags of `spin up`.
    pub fn up(&self) -> Vec<PathBuf> {
        match self {
            Self::Spin(spin) => {
                [spin.as_path()].into_iter().chain(["up", "--state-dir", ""].map(Path::new)).map(Into::into).collect()
            }
            Self::TestHost => vec![root("target/debug/test-host")],
        }
    }
}
