//! `./dev up`: the whole stack on loopback, kept running until it is interrupted.

use std::{
    env,
    fs::{self, DirBuilder, File},
    net::TcpListener,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow, ensure};
use harness::{
    api::Api,
    app::PROGRAM,
    free_port,
    mysql::MysqlServer,
    process::{Process, waiting::interruption},
    random_secret,
    redis_server::RedisServer,
    root,
    sale::in_seconds,
    sleep_ms,
};
use serde_json::json;

use crate::steps::{announce, as_given, prepare_runtime};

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
    app: Option<Process>,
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
    if let Some(app) = running.app {
        app.stop().await;
    }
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
        let api = Api::new(&[port], &admin_token, &secret(&state, "buyer_secret", options.buyer_secret.as_deref())?);
        let (spin, [redis_url, mysql_url]) =
            (prepare_runtime().await?.program(), self.start_stores(options, &state).await?);
        let serve = |port: u16| {
            let mut serve = Command::new(root(PROGRAM));
            serve
                .args(["serve", "--config", "/dev/null", "--listen", &port.to_string(), "--spin"])
                .arg(&spin)
                .env_remove("PORT");
            serve
                .env("SPIN_VARIABLE_ADMIN_TOKEN", &api.admin_token)
                .env("SPIN_VARIABLE_BUYER_SECRET", &api.buyer_secret);
            serve.env("SPIN_VARIABLE_REDIS_URL", &redis_url).env("SPIN_VARIABLE_MYSQL_URL", &mysql_url);
            let guests = env::var("SPIN_VARIABLE_GUEST_SIGN_IN").ok().filter(|own| !own.is_empty());
            serve.env("SPIN_VARIABLE_GUEST_SIGN_IN", guests.unwrap_or("true".into()));
            serve
        };

        announce("Starting the app");
        // On a port of its own, so that the real one has the demo from its first reply.
        let (set_up_port, log) = (free_port(), state.join("setup.log"));
        fs::write(&log, "")?;
        let set_up =
            start(serve(set_up_port).arg("--only=checks,migrate,http"), &api.only(set_up_port), Some(&log)).await?;
        add_demo(&api.only(set_up_port)).await?;
        set_up.stop().await;
        self.app = Some(start(&mut serve(port), &api, None).await?);
        println!("\nStampede is up. Ctrl-C stops it, and the data stays.\n");
        println!("  Demo sale    {}\n  Console      {}", api.url("/sales/demo"), api.url("/admin"));
        let given = "as given in ADMIN_TOKEN".to_owned();
        let token = given_text(options.admin_token.as_deref())
            .map_or(format!("in {}", state.join("admin_token").display()), |_| given);
        println!("  Admin token  {token}\n");
        loop {
            if let Err(error) = self.restart_the_dead(&mut serve(port), &api).await {
                eprintln!("error: {error:#}");
            }
            sleep_ms(1000).await;
        }
    }

    /// Gives the URLs of Redis and MySQL.
    async fn start_stores(&mut self, options: &Options, state: &Path) -> Result<[String; 2]> {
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
        Ok([redis_url, mysql_url])
    }

    async fn restart_the_dead(&mut self, serve: &mut Command, api: &Api) -> Result<()> {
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
        if self.app.as_mut().is_none_or(|app| !app.is_running()) {
            announce("Starting the app again");
            self.app = None;
            self.app = Some(start(serve, api, None).await?);
        }
        Ok(())
    }
}

async fn start(serve: &mut Command, api: &Api, log: Option<&Path>) -> Result<Process> {
    Process::start(serve, log)?.ready("the app", async || api.get("/healthz").await.status == 200).await
}

async fn add_demo(api: &Api) -> Result<()> {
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
    Ok(())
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
