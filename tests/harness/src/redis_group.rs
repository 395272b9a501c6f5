//! The Redis of a test: one server or a cluster, each node behind a proxy that can fail.

use std::path::Path;

use anyhow::Result;
use redis::FromRedisValue;

use crate::{eventually, free_port, proxy::Proxy, random_secret, redis_server::RedisServer, sale::Sale};

const SLOTS: usize = 16_384;

pub struct Node {
    pub server: RedisServer,
    pub proxy: Proxy,
}

pub struct RedisGroup {
    /// A cluster's masters come first.
    pub nodes: Vec<Node>,
    is_cluster: bool,
}

impl Node {
    pub async fn new(folder: &Path, password: &str) -> Result<Self> {
        let server = RedisServer::new(folder, password)?;
        Ok(Self { proxy: Proxy::start(server.port).await?, server })
    }

    pub async fn cluster_id(&self) -> String {
        self.server.ask(&["CLUSTER", "MYID"]).await.unwrap()
    }
}

impl RedisGroup {
    pub async fn single(folder: &Path) -> Result<Self> {
        let mut group = Self::unstarted(folder).await?;
        group.start().await;
        Ok(group)
    }

    pub async fn unstarted(folder: &Path) -> Result<Self> {
        Ok(Self { nodes: vec![Node::new(&folder.join("redis"), &random_secret()).await?], is_cluster: false })
    }

    /// With `has_replicas`, node `shards + n` copies node `n`.
    pub async fn cluster(folder: &Path, shards: usize, has_replicas: bool) -> Result<Self> {
        let (password, mut nodes, mut buses) = (random_secret(), Vec::new(), Vec::new());
        for index in 0..shards * (1 + usize::from(has_replicas)) {
            let (mut node, bus) = (Node::new(&folder.join(format!("redis-{index}")), &password).await?, free_port());
            // Only a cluster that can fail over should be quick to think a node dead.
            let timeout_ms = if has_replicas { 2000 } else { 15_000 };
            node.server.settings = format!(
                "cluster-enabled yes\ncluster-port {bus}\ncluster-announce-port {}\ncluster-node-timeout {timeout_ms}\n\
                 cluster-require-full-coverage no\ncluster-replica-validity-factor 0",
                node.proxy.port
            );
            node.server.start().await?;
            node.server.ask::<()>(&["CLUSTER", "SET-CONFIG-EPOCH", &(index + 1).to_string()]).await?;
            if index < shards {
                let (first, last) = (index * SLOTS / shards, (index + 1) * SLOTS / shards - 1);
                node.server.ask::<()>(&["CLUSTER", "ADDSLOTSRANGE", &first.to_string(), &last.to_string()]).await?;
            }
            for (earlier, bus) in nodes.iter().zip(&buses) {
                let (Node { proxy, .. }, bus): (&Node, &u16) = (earlier, bus);
                node.server
                    .ask::<()>(&["CLUSTER", "MEET", "127.0.0.1", &proxy.port.to_string(), &bus.to_string()])
                    .await?;
            }
            nodes.push(node);
            buses.push(bus);
        }
        for (master, replica) in nodes.iter().zip(&nodes[shards..]) {
            let id = master.cluster_id().await;
            let follow = async || replica.server.ask::<()>(&["CLUSTER", "REPLICATE", &id]).await.is_ok();
            eventually("a replica to know its master", follow).await;
            eventually("a replica to copy", async || replica.server.info("master_link_status").await == "up").await;
        }
        let group = Self { nodes, is_cluster: true };
        group.wait_until_whole().await;
        Ok(group)
    }

    pub fn url(&self) -> String {
        self.nodes[0].server.url_at(self.nodes[0].proxy.port)
    }

    pub fn other_addresses(&self) -> String {
        self.nodes[1..].iter().map(|node| format!("127.0.0.1:{}", node.proxy.port)).collect::<Vec<_>>().join(",")
    }

    pub fn proxies(&self) -> impl Iterator<Item = &Proxy> {
        self.nodes.iter().map(|node| &node.proxy)
    }

    /// Asks the node that has the command's key.
    pub async fn ask<T: FromRedisValue>(&self, words: &[&str]) -> T {
        self.nodes[self.owner(words[1]).await].server.ask(words).await.unwrap()
    }

    /// Runs Lua with `key` as `KEYS[1]`, for records that are not text.
    pub async fn eval(&self, key: &str, script: &str) {
        self.nodes[self.owner(key).await].server.ask::<()>(&["EVAL", script, "1", key]).await.unwrap();
    }

    /// Sets one of the counts that a sale's gate keeps for the item 42.
    pub async fn falsify_item(&self, sale: &Sale, count: &str, value: i64) {
        let script = format!(
            "local form, item = cmsgpack.unpack(redis.call('HGET', KEYS[1], 'item:42')) item.{count} = {value} \
             redis.call('HSET', KEYS[1], 'item:42', cmsgpack.pack(form, item))"
        );
        self.eval(&sale.key("gate"), &script).await;
    }

    pub async fn owner(&self, key: &str) -> usize {
        for (index, node) in self.nodes.iter().enumerate() {
            match node.server.ask::<()>(&["EXISTS", key]).await {
                Err(error) if error.redirect_node().is_some() || error.is_io_error() => {}
                _ => return index,
            }
        }
        panic!("no node has {key}")
    }

    pub async fn tell_all(&self, words: &[&str]) {
        for node in &self.nodes {
            node.server.ask::<()>(words).await.unwrap();
        }
    }

    pub fn kill(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.server.kill());
    }

    pub async fn start(&mut self) {
        for node in &mut self.nodes {
            node.server.start().await.unwrap();
        }
        self.wait_until_whole().await;
    }

    pub async fn snapshot(&self) {
        for node in &self.nodes {
            node.server.snapshot().await.unwrap();
        }
    }

    pub async fn roll_back(&mut self) {
        for node in &mut self.nodes {
            node.server.roll_back().await.unwrap();
        }
        self.wait_until_whole().await;
    }

    async fn wait_until_whole(&self) {
        for node in self.nodes.iter().filter(|_| self.is_cluster) {
            eventually("the cluster to form", async || {
                let info: String = node.server.ask(&["CLUSTER", "INFO"]).await.unwrap_or_default();
                info.contains("cluster_state:ok") && info.contains("cluster_slots_ok:16384")
            })
            .await;
        }
    }
}
