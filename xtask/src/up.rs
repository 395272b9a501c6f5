//! `./dev up`: the whole stack on loopback, kept running until it is interrupted.

use std::{
    env,
    fs::{self, DirBuilder, File},
    net::TcpListener,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use harness::{
    app::{App, WORKERS},
    free_port,
    mysql::MysqlServer,
    process::Process,
    random_secret,
    redis_server::RedisServer,
    root,
    sale::in_seconds,
    sleep_ms, wait_for,
};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use crate::steps::{announce, as_given, prepare_runtime};

/// Passed on from `SPIN_VARIABLE_*` as they stand. Their allow-list entries are derived here.
const RECEIVERS: [(&str, &str); 2] = [("webhook_url", "webhook_allow"), ("alert_url", "alert_allow")];

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, env = "PORT", default_value_t = 3000)]
    port: u16,
    /// Holds the data and the secrets. [default: .state]
    #[arg(long, env = "STATE_DIR")]
    state_dir: Option<PathBuf>,
    /// [default: random, and kept in the state folder]
    #[arg(long, env = "ADMIN_TOKEN", hide_env_values = true)]
    admin_token: Option<String>,
    /// [default: random, and kept in the state folder]
    #[arg(long, env = "BUYER_SECRET", hide_env_values = true)]
    buyer_secret: Option<String>,
    /// A Redis to use in place of one of its own.
    #[arg(long, env = "REDIS_URL", hide_env_values = true)]
    redis_url: Option<String>,
    /// A MySQL database to use in place of one of its own.
    #[arg(long, env = "MYSQL_URL", hide_env_values = true)]
    mysql_url: Option<String>,
}

#[derive(Default)]
struct Running {
    processes: Vec<Process>,
    redis: Option<RedisServer>,
    mysql: Option<MysqlServer>,
}

pub async fn run(options: Options) -> Result<()> {
    let (interrupted, mut running) = (interruption()?, Running::default());
    let outcome = tokio::select! {
        failure = running.serve(&options) => failure,
        () = interrupted => Ok(()),
    };
    announce("Stopping");
    running.processes.clear();
    if let Some(redis) = &mut running.redis {
        redis.stop().await;
    }
    if let Some(mysql) = &mut running.mysql {
        mysql.stop().await;
    }
    outcome
}

impl Running {
    async fn serve(&mut self, options: &Options) -> Result<()> {
        let port = options.port;
        let (state, _lock) = claim_state(options.state_dir.as_deref())?;
        TcpListener::bind(("127.0.0.1", port))
            .with_context(|| format!("cannot listen on port {port}; set PORT to another"))?;
        let admin_token = secret(&state, "admin_token", options.admin_token.as_deref())?;
        let mut app = App::new(&admin_token, &secret(&state, "buyer_secret", options.buyer_secret.as_deref())?, None);
        app.runtime = prepare_runtime().await?;
        self.start_stores(options, &state, &mut app).await?;
        let set_up_port = free_port();
        app.watch(&[port, set_up_port]);
        configure(&mut app)?;

        announce("Starting the app");
        for worker in WORKERS {
            self.processes.push(app.start_worker(worker)?);
        }
        set_up(&app, &state, set_up_port).await?;
        self.processes.push(app.start_http(port).await?);
        let api = app.api(&[port]);
        println!("\nStampede is up. Ctrl-C stops it, and the data stays.\n");
        println!("  Demo sale    {}\n  Console      {}", api.url("/sales/demo"), api.url("/admin"));
        let given = "as given in ADMIN_TOKEN".to_owned();
        let token = given_text(options.admin_token.as_deref())
            .map_or(format!("in {}", state.join("admin_token").display()), |_| given);
        println!("  Admin token  {token}\n");
        loop {
            // This rings the bell of any worker that has restarted.
            api.get("/readyz").await;
            if let Err(error) = self.restart_the_dead(&app, port).await {
                eprintln!("error: {error:#}");
            }
            sleep_ms(1000).await;
        }
    }

    async fn start_stores(&mut self, options: &Options, state: &Path, app: &mut App) -> Result<()> {
        let redis_url = match given_text(options.redis_url.as_deref()) {
            Some(url) => url.into(),
            None => {
                announce("Starting Redis");
                let redis =
                    self.redis.insert(RedisServer::new(&state.join("redis"), &secret(state, "redis_password", None)?)?);
                redis.start().await?;
                redis.url()
            }
        };
        let mysql_url = match given_text(options.mysql_url.as_deref()) {
            Some(url) => url.into(),
            None => {
                announce("Starting MySQL");
                let mysql =
                    self.mysql.insert(MysqlServer::new(&state.join("mysql"), &secret(state, "mysql_password", None)?)?);
                mysql.start().await?;
                mysql.create_database("stampede").await?;
                mysql.url("stampede")
            }
        };
        app.reach("redis_url", "redis_allow", &redis_url)?.reach("mysql_url", "mysql_allow", &mysql_url)?;
        // The other nodes of a cluster on the same host are then within reach too.
        let any_port = app.variables["redis_allow"].rsplit_once(':').map(|(host, _)| format!("{host}:*"));
        app.set("redis_allow", any_port.context("REDIS_URL has no host")?);
        Ok(())
    }

    async fn restart_the_dead(&mut self, app: &App, port: u16) -> Result<()> {
        if let Some(redis) = &mut self.redis
            && !redis.is_running()
        {
            announce("Starting Redis again");
            redis.start().await?;
        }
        if let Some(mysql) = &mut self.mysql
            && !mysql.is_running()
        {
            announce("Starting MySQL again");
            mysql.start().await?;
        }
        if self.processes.get_mut(WORKERS.len()).is_none_or(|http| !http.is_running()) {
            announce("Starting the app again");
            self.processes.truncate(WORKERS.len());
            self.processes.push(app.start_http(port).await?);
        }
        Ok(())
    }
}

/// The user's own `SPIN_VARIABLE_*` win over all that is derived here.
fn configure(app: &mut App) -> Result<()> {
    let own =
        |name: &str| env::var(format!("SPIN_VARIABLE_{}", name.to_uppercase())).ok().filter(|value| !value.is_empty());
    for (name, allow_name) in RECEIVERS {
        own(name).map(|url| app.reach(name, allow_name, url.trim())).transpose()?;
    }
    app.set("guest_sign_in", "true");
    app.variables.retain(|name, _| !(name.ends_with("_allow") || *name == "guest_sign_in") || own(name).is_none());
    Ok(())
}

/// Through a process on a port of its own, so that the real one is ready from its first reply.
async fn set_up(app: &App, state: &Path, port: u16) -> Result<()> {
    let _process = App { log: Some(state.join("setup.log")), ..app.clone() }.start_http(port).await?;
    let api = app.api(&[port]);
    announce("Migrating");
    let migrated = api.admin("POST", "/migrate").insist().await;
    let log = harness::process::tail(&state.join("setup.log"));
    ensure!(migrated.status == 200, "cannot migrate: {}\n{log}", migrated.text());
    if api.admin("GET", "/sales/demo").insist().await.status == 404 {
        let size =
            |size: i32| json!({"sku": size.to_string(), "name": format!("EU {size}"), "price": 18_000, "stock": 25});
        let demo = json!({
            "title": "Aurora runner", "currency": "USD", "hold_seconds": 900, "per_buyer_limit": 1,
            "description": "A demo sale: one hundred pairs, one for each buyer. Nothing is charged and nothing ships.",
            "starts_at": in_seconds(0.0), "ends_at": in_seconds(30.0 * 86_400.0), "items": (41..45).map(size).collect::<Vec<_>>(),
        });
        let created = api.admin("PUT", "/sales/demo").json(&demo).insist().await;
        ensure!(matches!(created.status, 200 | 201), "cannot add the demo sale: {}", created.text());
    }
    let is_working = || async {
        let checks = api.admin("GET", "/doctor").await.json["checks"].take();
        checks.as_array()?.iter().any(|check| check["name"] == "drain_heartbeat" && check["ok"] == true).then_some(())
    };
    wait_for("the drain to start; check that Redis can be reached", is_working).await
}

/// The folder is private, since it holds secrets, and locked, since two servers would ruin its data.
fn claim_state(chosen: Option<&Path>) -> Result<(PathBuf, File)> {
    let state = chosen.map_or(root(".state"), as_given);
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&state)
        .with_context(|| format!("cannot make {}", state.display()))?;
    fs::set_permissions(&state, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    let lock = File::create(state.join("lock"))?;
    lock.try_lock()
        .map_err(|_| anyhow!("another ./dev up is using {}; set STATE_DIR to another folder", state.display()))?;
    Ok((state, lock))
}

fn given_text(value: Option<&str>) -> Option<&str> {
    value.map(str::trim).filter(|value| !value.is_empty())
}

fn secret(state: &Path, name: &str, given: Option<&str>) -> Result<String> {
    if let Some(given) = given_text(given) {
        ensure!(given.len() >= 32, "{} must be at least 32 bytes long", name.to_uppercase());
        return Ok(given.into());
    }
    let path = state.join(name);
    if !path.exists() {
        fs::write(&path, random_secret() + "\n")?;
    }
    Ok(fs::read_to_string(path)?.trim().into())
}

fn interruption() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
