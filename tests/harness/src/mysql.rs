//! One real MySQL, with its default durability.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
use mysql_async::{Conn, prelude::Queryable};

use crate::{
    free_port,
    process::{Process, Signal},
    programs,
};

pub struct MysqlServer {
    pub port: u16,
    /// More flags for mysqld.
    pub settings: Vec<String>,
    password: String,
    folder: PathBuf,
    pub process: Option<Process>,
}

impl MysqlServer {
    /// `password` is root's.
    pub fn new(folder: &Path, password: &str) -> Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self {
            port: free_port(),
            settings: Vec::new(),
            password: password.into(),
            folder: folder.into(),
            process: None,
        })
    }

    /// Also after `kill`, with the data that it had.
    pub async fn start(&mut self) -> Result<()> {
        let (program, log, data) = (programs::MYSQL.path()?, self.folder.join("mysql.log"), self.folder.join("data"));
        if !data.exists() {
            self.initialize(&program, &log).await?;
            fs::rename(self.folder.join("new"), data)?;
        }
        // Set before the port opens, so root is never without its password.
        let password_file = self.folder.join("password.sql");
        fs::write(&password_file, format!("ALTER USER 'root'@'localhost' IDENTIFIED BY '{}';\n", self.password))?;
        let mut command = self.command(&program, "data");
        command.arg(format!("--port={}", self.port)).arg(format!("--init-file={}", password_file.display()));
        // The socket's path is relative to the data, since a whole one may be too long for it.
        command.args(["--bind-address=127.0.0.1", "--socket=mysql.sock", "--loose-mysqlx=OFF"]);
        let process = Process::start(command.args(&self.settings), Some(&log))?;
        self.process = Some(process.ready("MySQL", || async { run(&self.url(""), "DO 0").await.is_ok() }).await?);
        Ok(())
    }

    async fn initialize(&self, program: &Path, log: &Path) -> Result<()> {
        let _ = fs::remove_dir_all(self.folder.join("new"));
        if program.ends_with("mariadbd") {
            let mut install = self.command(Path::new("mariadb-install-db"), "new");
            return Process::run(install.arg("--auth-root-authentication-method=normal"), Some(log)).await;
        }
        Process::run(self.command(program, "new").arg("--initialize-insecure"), Some(log)).await
    }

    fn command(&self, program: &Path, data: &str) -> Command {
        let mut command = Command::new(program);
        command.arg("--no-defaults").arg(format!("--datadir={}", self.folder.join(data).display()));
        command.args(nix::unistd::geteuid().is_root().then_some("--user=root"));
        command
    }

    pub fn url(&self, database: &str) -> String {
        self.url_at(self.port, database)
    }

    pub fn url_at(&self, port: u16, database: &str) -> String {
        format!("mysql://root:{}@127.0.0.1:{port}/{database}", self.password)
    }

    pub async fn create_database(&self, name: &str) -> Result<()> {
        run(&self.url(""), &format!("CREATE DATABASE IF NOT EXISTS {name}")).await.map(drop)
    }

    /// `primary` needs `--log-bin`, another `--server-id` and the same password, of at most 32 bytes.
    pub async fn follow(&self, primary: &Self) -> Result<()> {
        let (port, password) = (primary.port, &self.password);
        let change = if programs::MYSQL.path()?.ends_with("mariadbd") {
            format!(
                "MASTER TO MASTER_HOST='127.0.0.1', MASTER_PORT={port}, MASTER_USER='root', MASTER_PASSWORD='{password}'"
            )
        } else {
            format!(
                "REPLICATION SOURCE TO SOURCE_HOST='127.0.0.1', SOURCE_PORT={port}, SOURCE_USER='root', \
                 SOURCE_PASSWORD='{password}', GET_SOURCE_PUBLIC_KEY=1"
            )
        };
        for statement in [&format!("CHANGE {change}"), "START REPLICA", "SET GLOBAL read_only = 1"] {
            run(&self.url(""), statement).await?;
        }
        Ok(())
    }

    pub fn is_running(&mut self) -> bool {
        self.process.as_mut().is_some_and(Process::is_running)
    }

    pub fn signal(&self, signal: Signal) {
        self.process.iter().for_each(|process| process.signal(signal));
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub async fn stop(&mut self) {
        if let Some(process) = self.process.take() {
            process.stop().await;
        }
    }
}

/// Gives every cell as text, and NULL as "".
pub async fn run(url: &str, sql: &str) -> Result<Vec<Vec<String>>> {
    let mut connection = Conn::from_url(format!("{url}?prefer_socket=false")).await?;
    let rows: Vec<mysql_async::Row> = connection.query(sql).await?;
    connection.disconnect().await?;
    let text = |cell| mysql_async::from_value::<Option<String>>(cell).unwrap_or_default();
    Ok(rows.into_iter().map(|row| row.unwrap().into_iter().map(text).collect()).collect())
}
