//! Gets a script to the server that owns its keys: follows redirects, remembers slots and keeps to a deadline.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use anyhow::{Context, anyhow};
use crc::{CRC_16_XMODEM, Crc};
use domain::problem::{Code, Problem, Result};
use futures::future::join_all;
use host::{Host, value::Value, values};
use serde::Serialize;

use crate::{
    answer::{Answer, Verdict},
    driver::RedisDriver,
    fault::{Fault, later_form},
    layout::{CATALOGUE_KEYS, SALE_KEYS},
    node::{Connection, DEADLINE_MS, Dialer, Node},
    scripts::Script,
};

const SLOTS: u16 = 16_384;
static SLOT_HASH: Crc<u16> = Crc::<u16>::new(&CRC_16_XMODEM);
const MAX_ATTEMPTS: usize = 12;
const RESHARD_PAUSE_MS: i64 = 40;

pub struct Client {
    pub dialer: Dialer,
    nodes: RefCell<HashMap<Option<String>, Rc<Node>>>,
    slots: RefCell<HashMap<u16, String>>,
}

impl Client {
    pub fn new(host: &'static Host, driver: Box<dyn RedisDriver>) -> Self {
        Self { dialer: Dialer { host, driver }, nodes: RefCell::default(), slots: RefCell::default() }
    }

    /// `records` follow the packed arguments as they are.
    pub async fn run_on_sale(
        &self,
        sale: &str,
        script: Script,
        args: &impl Serialize,
        records: Vec<Value>,
    ) -> Result<Answer> {
        self.run(script, (sale, SALE_KEYS), pack(args)?, records).await
    }

    pub async fn run_on_catalogue(&self, script: Script, args: &impl Serialize) -> Result<Answer> {
        let answer = self.run(script, ("_", CATALOGUE_KEYS), pack(args)?, Vec::new()).await?;
        answer.damage().map_or(Ok(answer), |damage| Err(damage.into()))
    }

    async fn run(
        &self,
        script: Script,
        (tag, names): (&str, &[&str]),
        args: Value,
        records: Vec<Value>,
    ) -> Result<Answer> {
        let (dialer, slot) = (&self.dialer, SLOT_HASH.checksum(tag.as_bytes()) % SLOTS);
        let mut command = values![script.sha, names.len()];
        command.extend(names.iter().map(|name| ["stampede:{", tag, "}:", name].concat().into()));
        let replid_at = command.len();
        command.extend([Value::Null, args].into_iter().chain(records));

        let (mut verb, mut visit, mut may_repeat) = ("EVALSHA", None, script.is_repeatable);
        for _ in 0..MAX_ATTEMPTS {
            let node = self.node(visit.clone().or_else(|| self.slots.borrow().get(&slot).cloned()));
            let connection = match node.kept(dialer) {
                // ASKING lasts for one command, so it needs a connection that nobody shares.
                _ if visit.is_some() => Box::pin(node.open(dialer)).await.map(Rc::new),
                Some(kept) => Ok(kept),
                // Boxed, or its large state would be copied along with every request's.
                None => Box::pin(node.connection(dialer)).await,
            };
            let connection = connection.inspect_err(|_| self.forget_slots(&node))?;
            command[replid_at] = connection.replid.borrow().as_str().into();
            let call = exchange(&connection, visit.is_some(), verb, &command, replid_at);
            let error = match dialer.host.within(DEADLINE_MS, call).await {
                Some(Ok(Some(answer))) => return Ok(answer),
                Some(Ok(None)) => continue,
                Some(Err(error)) => error,
                None => {
                    node.breaker.report_timeout(dialer.host);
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
                    dialer.host.sleep(RESHARD_PAUSE_MS).await;
                }
                Fault::LaterForm => return Err(later_form(error)),
                Fault::Damaged => return Ok(Answer::damaged(&error)),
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

    pub async fn reread_replids(&self) {
        let nodes: Vec<_> = self.nodes.borrow().values().cloned().collect();
        join_all(nodes.iter().map(async |node| {
            let Some(connection) = node.kept(&self.dialer) else { return };
            if !matches!(self.dialer.host.within(DEADLINE_MS, connection.read_replid()).await, Some(Ok(_))) {
                self.forget(node, &connection);
            }
        }))
        .await;
    }

    pub fn node(&self, address: Option<String>) -> Rc<Node> {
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

fn pack(args: &impl Serialize) -> anyhow::Result<Value> {
    Ok(rmp_serde::to_vec_named(args).context("a script's arguments cannot be packed")?.into())
}

/// Gives `None` if the script did nothing only because the connection's replication id was out of date.
async fn exchange(
    connection: &Connection,
    asking: bool,
    verb: &str,
    command: &[Value],
    replid_at: usize,
) -> anyhow::Result<Option<Answer>> {
    if asking {
        connection.raw.execute("ASKING", &[]).await?;
    }
    let answer = Answer::new(connection.raw.execute(verb, command).await?)?;
    if answer.verdict == Verdict::Foreign {
        connection.read_replid().await?;
        if command[replid_at] != connection.replid.borrow().as_str().into() {
            return Ok(None);
        }
    }
    Ok(Some(answer))
}

fn unanswered(script: Script, cause: anyhow::Error) -> Problem {
    Problem::from(if script.is_repeatable { Code::Unavailable } else { Code::OutcomeUnknown }).caused_by(cause)
}
