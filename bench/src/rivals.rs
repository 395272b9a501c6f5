//! The baselines on native servers, and the classics on Spin.

use std::{env, path::Path, process::Command, slice};

use anyhow::{Context, Result, ensure};
use crowd::Crowd;
use crowd::load::{Load, Target};
use harness::{free_port, process::Process, programs, root};

use crate::{
    classics::{self, Classics},
    rig::{Rig, until},
    run::Run,
    usage::Usage,
};

pub const BASELINES: [&str; 4] = ["php-rowlock", "php-list", "nginx-queue", "nginx-batch"];
pub const CLASSICS: [&str; 7] = ["unlocked", "for-update", "shared-lock", "list", "watch", "lock", FLOOR];
pub const FLOOR: &str = "floor";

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
    let run = rush(rig, (&classics.process, classics.api.ports[0]), name, load, async |_| Ok(())).await?;
    Ok(Run { verdict: (name != FLOOR).then_some(classics.audit(stock).await?), ..run })
}

async fn baseline(rig: &Rig, name: &str, stock: usize, load: Load) -> Result<Run> {
    let (port, mut serve) = (free_port(), Command::new(root("bench/baselines/serve")));
    let beside = |tool: programs::Program| {
        Ok::<_, anyhow::Error>(tool.path()?.parent().context("a tool has no folder")?.to_owned())
    };
    let path = env::split_paths(&env::var("PATH")?)
        .chain([beside(programs::REDIS)?, beside(programs::MYSQL)?])
        .collect::<Vec<_>>();
    serve.args([name, &stock.to_string()]).env("PATH", env::join_paths(path)?).env("BUYER_SECRET", &rig.buyer_secret);
    serve.envs(
        [("PORT", port), ("REDIS_PORT", rig.redis.port), ("MYSQL_PORT", rig.mysql.port)]
            .map(|(name, port)| (name, port.to_string())),
    );
    let target = Target::local(port);
    let is_up = async || target.connection().send(&target.request("POST", &format!("/{name}"), "", "")).await == 401;
    let process = Process::start(&mut serve, Some(&rig.log()))?.ready(name, is_up).await?;

    let mysql_url = rig.mysql.url("baseline");
    let committed = async |wins| until(&mysql_url, &format!("SELECT {stock} - stock >= {wins} FROM goods")).await;
    let run = rush(rig, (&process, port), name, load, committed).await?;
    process.stop().await;
    Ok(Run { verdict: Some(classics::audit(&mysql_url, "orders", stock).await?), ..run })
}

/// `committed` waits until so many orders are in MySQL.
async fn rush(
    rig: &Rig,
    (server, port): (&Process, u16),
    name: &str,
    load: Load,
    committed: impl AsyncFnOnce(usize) -> Result<()>,
) -> Result<Run> {
    let target = Target::local(port);
    let buyers = Crowd::new(&target, "drop", "", &rig.buyer_secret).sign_in(0..load.visits);
    let requests: Vec<_> = buyers.iter().map(|buyer| target.request("POST", &format!("/{name}"), buyer, "")).collect();
    let before = Usage::so_far(rig, slice::from_ref(server)).await;
    let measured = load.send(&target, &requests).await;
    committed(measured.count(200..300)).await?;
    Ok(Run::end(rig, slice::from_ref(server), measured, &before).await)
}
