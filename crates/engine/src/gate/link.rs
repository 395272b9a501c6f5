//! Gets a script to the server that owns its keys: follows redirects, remembers slots and keeps to a deadline.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use anyhow::{Context, anyhow};
use futures::future::join_all;

use super::{
    fault::Fault,
    node::{Connection, DEADLINE_MS, Info, Node},
    script::Script,
};
use crate::{
    app::App,
    problem::{Code, Problem, Result},
    value::{Fields, Value, values},
};

const SLOTS: u16 = 16_384;
const MAX_ATTEMPTS: usize = 12;
const RESHARD_PAUSE_MS: i64 = 40;

#[derive(Default)]
pub struct Link {
    nodes: RefCell<HashMap<Option<String>, Rc<Node>>>,
    slots: RefCell<HashMap<u16, String>>,
}

impl Link {
    /// The keys are `stampede:{tag}:name`. The script gets the server's replication id before `arguments`.
    pub(super) async fn run(
        &self,
        app: &App,
        script: &Script,
        (tag, names): (&str, &[&str]),
        arguments: Vec<Value>,
    ) -> Result<Fields> {
        let slot = crc16::State::<crc16::XMODEM>::calculate(tag.as_bytes()) % SLOTS;
        let mut command = values![script.sha(), names.len()];
        command.extend(names.iter().map(|name| ["stampede:{", tag, "}:", name].concat().into()));
        let replid_at = command.len();
        command.extend([Value::Null].into_iter().chain(arguments));

        let (mut verb, mut visit, mut may_repeat) = ("EVALSHA", None, script.repeatable);
        for _ in 0..MAX_ATTEMPTS {
            let node = self.node(visit.clone().or_else(|| self.slots.borrow().get(&slot).cloned()));
            let connection = match node.kept() {
                // ASKING lasts for one command, so it needs a connection that nobody shares.
                _ if visit.is_some() => Box::pin(node.open(app)).await.map(Rc::new),
                Some(kept) => Ok(kept),
                // Boxed, or its large state would be copied along with every request's.
                None => Box::pin(node.connection(app)).await,
            };
            let connection = connection.inspect_err(|_| self.forget_slots(&node))?;
            command[replid_at] = connection.replid.borrow().as_str().into();
            let call = exchange(&connection, visit.is_some(), verb, &command, replid_at);
            let error = match app.within(DEADLINE_MS, call).await {
                Some(Ok(Some(reply))) => return Ok(reply.into()),
                Some(Ok(None)) => continue,
                Some(Err(error)) => error,
                None => {
                    node.breaker.report_timeout(&*app.host);
                    self.forget(&node, &connection);
                    return Err(unanswered(script, anyhow!("Redis did not answer in time")));
                }
            };
            match Fault::of(&error.to_string()) {
                Fault::NoScript => (verb, command[0]) = ("EVAL", script.source.into()),
                Fault::Moved(address) => {
                    visit = None;
                    self.slots.borrow_mut().insert(slot, address);
                }
                Fault::Ask(address) => visit = Some(address),
                Fault::TryAgain => {
                    visit = None;
                    app.host.sleep(RESHARD_PAUSE_MS).await;
                }
                Fault::Refused => return Err(error.into()),
                Fault::WrongServer => {
                    self.forget(&node, &connection);
                    return Err(error.into());
                }
                Fault::Unknown => {
                    self.forget(&node, &connection);
                    // A kept connection may simply have been closed while it was idle.
                    if !std::mem::take(&mut may_repeat) {
                        return Err(unanswered(script, error));
                    }
                }
            }
        }
        Err(anyhow!("Redis kept redirecting").into())
    }

    /// A server takes a new replication id when its first replica joins, with no connection closed.
    pub async fn reread_replids(&self, app: &App) {
        let nodes: Vec<_> = self.nodes.borrow().values().cloned().collect();
        join_all(nodes.iter().map(async |node| {
            let Some(connection) = node.kept() else { return };
            if !matches!(app.within(DEADLINE_MS, connection.read_replid()).await, Some(Ok(_))) {
                self.forget(node, &connection);
            }
        }))
        .await;
    }

    /// `INFO` from every master.
    pub async fn survey(&self, app: &App) -> Result<Vec<Info>> {
        let home = self.node(None).open(app).await?;
        let survey = async {
            let info = home.info(&[]).await?;
            if info.get("cluster_enabled").is_none_or(|enabled| enabled != "1") {
                return Ok(vec![info]);
            }
            let members: String = Fields::from(home.raw.execute("CLUSTER", &["NODES".into()]).await?).read()?;
            let mut masters = Vec::new();
            for member in members.lines().filter(|line| line.contains("master") && !line.contains("fail")) {
                let address = member.split([' ', '@']).nth(1).context("CLUSTER NODES gave no address")?.to_owned();
                let master = Node::new(Some(address)).open(app).await?;
                masters.push(master.info(&[]).await?);
            }
            anyhow::Ok(masters)
        };
        Ok(app.within(DEADLINE_MS, survey).await.context("Redis did not answer in time")??)
    }

    fn node(&self, address: Option<String>) -> Rc<Node> {
        self.nodes.borrow_mut().entry(address).or_insert_with_key(|address| Node::new(address.clone()).into()).clone()
    }

    fn forget(&self, node: &Node, connection: &Rc<Connection>) {
        node.forget(connection);
        self.forget_slots(node);
    }

    fn forget_slots(&self, node: &Node) {
        self.slots.borrow_mut().retain(|_, owner| Some(&*owner) != node.address.as_ref());
    }
}

/// Gives `None` if the script did nothing only because the connection's replication id was out of date.
async fn exchange(
    connection: &Connection,
    asking: bool,
    verb: &str,
    command: &[Value],
    replid_at: usize,
) -> anyhow::Result<Option<Vec<Value>>> {
    if asking {
        connection.raw.execute("ASKING", &[]).await?;
    }
    let reply = connection.raw.execute(verb, command).await?;
    if matches!(reply.first(), Some(Value::Bytes(entry)) if entry == b"foreign") {
        connection.read_replid().await?;
        if command[replid_at] != connection.replid.borrow().as_str().into() {
            return Ok(None);
        }
    }
    Ok(Some(reply))
}

fn unanswered(script: &Script, cause: anyhow::Error) -> Problem {
    Problem::from(if script.repeatable { Code::Unavailable } else { Code::OutcomeUnknown }).caused_by(cause)
}
