//! The baselines on native servers, and the classics on Spin.

use std::{env, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use harness::{
    classics::{self, Classics, Verdict},
    free_port,
    process::Process,
    root, tools,
};

use crate::{
    crowd::Crowd,
    load::{Load, Measured, Target},
    rig::{Rig, memory_mib, until},
};

pub const BASELINES: [&str; 4] = ["php-rowlock", "php-list", "nginx-queue", "nginx-batch"];
pub const CLASSICS: [&str; 7] = ["unlocked", "for-update", "shared-lock", "list", "watch", "lock", "floor"];

pub struct Run {
    pub measured: Measured,
    /// From the first request to the last commit.
    pub seconds: f64,
    pub verdict: Verdict,
    pub memory_mib: f64,
}

pub fn check_baselines() -> Result<()> {
    let is_installed =
        ["/usr/lib/nginx/modules/ngx_http_lua_module.so", "/usr/bin/php"].iter().all(|path| Path::new(path).exists());
    let packages = "nginx-light libnginx-mod-http-lua lua-nginx-redis lua-cjson php-fpm php-cli php-redis php-mysql";
    ensure!(is_installed, "the baselines need Debian's packages: apt-get install {packages}");
    Ok(())
}

pub async fn run(rig: &Rig, name: &str, stock: usize, load: Load) -> Result<Run> {
    let mysql_url = rig.clear().await?;
    if BASELINES.contains(&name) {
        return baseline(rig, name, stock, load).await;
    }
    let classics = Classics::start(&rig.redis.url(), &mysql_url, &rig.buyer_secret, &rig.log()).await?;
    classics.restock(stock).await?;
    let measured = rush(rig, classics.api.ports[0], name, load).await;
    let memory_mib = memory_mib(&classics.process);
    Ok(Run { seconds: measured.seconds, measured, verdict: classics.audit(stock).await?, memory_mib })
}

async fn baseline(rig: &Rig, name: &str, stock: usize, load: Load) -> Result<Run> {
    let (port, mut serve) = (free_port(), Command::new(root("tests/bench/baselines/serve")));
    let beside =
        |tool: tools::Tool| Ok::<_, anyhow::Error>(tool.path()?.parent().context("a tool has no folder")?.to_owned());
    let path =
        env::split_paths(&env::var("PATH")?).chain([beside(tools::REDIS)?, beside(tools::MYSQL)?]).collect::<Vec<_>>();
    serve.args([name, &stock.to_string()]).env("PATH", env::join_paths(path)?).env("BUYER_SECRET", &rig.buyer_secret);
    serve.envs(
        [("PORT", port), ("REDIS_PORT", rig.redis.port), ("MYSQL_PORT", rig.mysql.port)]
            .map(|(name, port)| (name, port.to_string())),
    );
    let target = Target::local(port);
    let is_up = async || target.connection().send(&target.request("POST", &format!("/{name}"), "", "")).await == 401;
    let process = Process::start(&mut serve, Some(&rig.log()))?.ready(name, is_up).await?;

    let (measured, mysql_url) = (rush(rig, port, name, load).await, rig.mysql.url("baseline"));
    until(&mysql_url, &format!("SELECT {stock} - stock >= {} FROM goods", measured.count(200..300))).await?;
    let (seconds, memory_mib) = (measured.started.elapsed().as_secs_f64(), memory_mib(&process));
    process.stop().await;
    Ok(Run { measured, seconds, verdict: classics::audit(&mysql_url, "orders", stock).await?, memory_mib })
}

async fn rush(rig: &Rig, port: u16, name: &str, load: Load) -> Measured {
    let target = Target::local(port);
    let buyers = Crowd::new(&target, "drop", "", &rig.buyer_secret).sign_in(0..load.visits);
    let requests: Vec<_> = buyers.iter().map(|buyer| target.request("POST", &format!("/{name}"), buyer, "")).collect();
    load.send(&target, &requests).await
}
