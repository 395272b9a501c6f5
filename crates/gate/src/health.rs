//! What the doctor asks of Redis.

use anyhow::Context;
use domain::problem::Result;
use host::value::Fields;

use crate::{
    gates::Gates,
    node::{DEADLINE_MS, Info, Node},
};

pub struct MasterHealth {
    pub now_ms: i64,
    pub has_append_only_file: bool,
    pub eviction_policy: String,
    /// `None` without a limit.
    pub memory_used_percent: Option<i64>,
}

impl Gates {
    pub async fn health_of_masters(&self) -> Result<Vec<MasterHealth>> {
        let dialer = &self.client.dialer;
        let home = self.client.node(None).open(dialer).await?;
        let survey = async {
            let info = home.info(&[]).await?;
            if info.get("cluster_enabled").is_none_or(|enabled| enabled != "1") {
                return Ok(vec![info]);
            }
            let members: String = Fields::from(home.raw.execute("CLUSTER", &["NODES".into()]).await?).read()?;
            let mut masters = Vec::new();
            for member in members.lines().filter(|line| line.contains("master") && !line.contains("fail")) {
                let address = member.split([' ', '@']).nth(1).context("CLUSTER NODES gave no address")?.to_owned();
                let master = Node::new(Some(address)).open(dialer).await?;
                masters.push(master.info(&[]).await?);
            }
            anyhow::Ok(masters)
        };
        let masters = self.host.within(DEADLINE_MS, survey).await.context("Redis did not answer in time")??;
        Ok(masters.iter().map(health).collect())
    }
}

fn health(info: &Info) -> MasterHealth {
    let text = |name: &str| info.get(name).map_or("", String::as_str);
    let number = |name: &str| text(name).parse::<i64>().unwrap_or(0);
    MasterHealth {
        now_ms: number("server_time_usec") / 1000,
        has_append_only_file: text("aof_enabled") == "1" && text("aof_last_write_status") == "ok",
        eviction_policy: text("maxmemory_policy").into(),
        memory_used_percent: (number("used_memory") * 100).checked_div(number("maxmemory")),
    }
}
