//! What goes wrong.

use harness::{mysql::MysqlServer, process::Signal, victims};
use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};

use super::history::History;
use crate::prelude::*;

const FAULTS_PER_RUN: usize = 6;
const GATE_KEYS: [&str; 4] = ["gate", "orders", "buyers", "claims"];

/// The worst that a run does to the data in Redis. Each level has the faults of those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Harm {
    /// No claim may be lost.
    None,
    /// Pending claims may be lost, but no winner may get a false answer.
    Loss,
    /// The gate goes back with no sign, as under a split brain. Only the ledger's guard is left.
    Unnoticed,
}

impl Harm {
    pub const ALL: [Self; 3] = [Self::None, Self::Loss, Self::Unnoticed];
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    KillHttp,
    KillFront,
    KillSpinBehindFront,
    KillAllHttp,
    KillWorker,
    FreezeHttp,
    FreezeWorker,
    KillRedis,
    FreezeRedis,
    CutRedis,
    FlushScripts,
    KillMysql,
    FreezeMysql,
    CutMysql,
    FailWebhooks,
    Rebuild,
    FlushRedis,
    RollBackRedis,
    RollBackUnnoticed,
}

use Fault::*;

const HARMLESS: [Fault; 15] = [
    KillHttp,
    KillFront,
    KillSpinBehindFront,
    KillWorker,
    FreezeHttp,
    FreezeWorker,
    KillRedis,
    FreezeRedis,
    CutRedis,
    FlushScripts,
    KillMysql,
    FreezeMysql,
    CutMysql,
    FailWebhooks,
    Rebuild,
];

/// Each run has one of these, for longer than a hold.
const OUTAGES: [Fault; 3] = [CutMysql, FreezeMysql, KillAllHttp];
const OUTAGE_TURN: usize = 2;

pub async fn wreak(
    stack: &mut Stack,
    mysql: &mut MysqlServer,
    (shop, history): (&Receiver, &History),
    harm: Harm,
    mut dice: StdRng,
) -> Vec<Fault> {
    let mut done = Vec::new();
    for turn in 0..FAULTS_PER_RUN {
        sleep_ms(dice.random_range(200..700)).await;
        if turn == OUTAGE_TURN {
            eventually("a payment that the outage can hold up", async || history.unreported.get() > 0).await;
        }
        let outages = &OUTAGES[..if stack.is_portable() { 1 } else { OUTAGES.len() }];
        let fault = match harm {
            _ if turn == OUTAGE_TURN => *outages.choose(&mut dice).unwrap(),
            Harm::Unnoticed if turn % 3 == 0 => RollBackUnnoticed,
            Harm::Loss | Harm::Unnoticed if turn % 2 == 1 => *[FlushRedis, RollBackRedis].choose(&mut dice).unwrap(),
            _ => *HARMLESS.choose(&mut dice).unwrap(),
        };
        // Now and then a fault outlasts a lease and MySQL's patience.
        let lasting = sleep_ms(match dice.random_ratio(1, 12) {
            true => 5500,
            false if turn == OUTAGE_TURN => 3500,
            false => dice.random_range(100..1000),
        });
        inflict(fault, stack, mysql, shop, dice.random_range(0..6), lasting).await;
        done.push(fault);
    }
    done
}

async fn inflict(
    fault: Fault,
    stack: &mut Stack,
    mysql: &mut MysqlServer,
    shop: &Receiver,
    victim: usize,
    lasting: impl Future<Output = ()>,
) {
    let port = stack.api.ports[victim % 2];
    let around = async |set: &dyn Fn(bool), lasting| {
        set(true);
        let () = Box::pin(lasting).await;
        set(false);
    };
    let signal = |is_on| if is_on { Signal::SIGSTOP } else { Signal::SIGCONT };
    let mode = |is_on| if is_on { Mode::Cut } else { Mode::Pass };
    match fault {
        KillWorker if !stack.is_portable() => {
            let (worker, _) = stack.workers.remove(victim % 3);
            lasting.await;
            stack.add_worker(worker);
        }
        FreezeWorker if !stack.is_portable() => {
            around(&|is_on| stack.workers[victim % 3].1.signal(signal(is_on)), lasting).await
        }
        KillSpinBehindFront if stack.app.has_front => {
            eventually("a Spin to kill", async || victims::signal_spin(&stack.http[&port], "token", Signal::SIGKILL))
                .await;
            lasting.await;
        }
        KillFront if stack.app.has_front => {
            victims::signal_the_program(&stack.http[&port], Signal::SIGKILL);
            lasting.await;
            stack.http.remove(&port);
            stack.start_http().await.unwrap();
        }
        KillHttp | KillFront | KillSpinBehindFront | KillWorker => {
            stack.http.remove(&port);
            stack.start_http().await.unwrap();
        }
        KillAllHttp => {
            stack.http.clear();
            lasting.await;
            stack.start_http().await.unwrap();
        }
        FreezeHttp | FreezeWorker => around(&|is_on| stack.http[&port].signal(signal(is_on)), lasting).await,
        KillRedis => {
            stack.redis.kill();
            stack.redis.start().await;
        }
        FreezeRedis => around(&|is_on| stack.redis.nodes[0].server.signal(signal(is_on)), lasting).await,
        CutRedis => around(&|is_on| stack.redis.nodes[0].proxy.set(mode(is_on)), lasting).await,
        FlushScripts => stack.redis.tell_all(&["SCRIPT", "FLUSH"]).await,
        KillMysql => {
            mysql.kill();
            mysql.start().await.unwrap();
        }
        FreezeMysql => around(&|is_on| mysql.signal(signal(is_on)), lasting).await,
        CutMysql => around(&|is_on| stack.mysql_proxy.set(mode(is_on)), lasting).await,
        FailWebhooks => around(&|is_on| shop.answer_with(Some(if is_on { 500 } else { 200 })), lasting).await,
        Rebuild => drop(stack.api.admin("POST", "/sales/drop/rebuild").await),
        FlushRedis => stack.redis.tell_all(&["FLUSHALL"]).await,
        RollBackRedis => {
            stack.redis.snapshot().await;
            lasting.await;
            stack.redis.roll_back().await;
        }
        RollBackUnnoticed => {
            copy_gate(stack, "stampede:{drop}:", "past:").await;
            lasting.await;
            copy_gate(stack, "past:", "stampede:{drop}:").await;
        }
    }
}

async fn copy_gate(stack: &Stack, from: &str, to: &str) {
    let script = "for index = 3, #ARGV do redis.call('DEL', ARGV[2] .. ARGV[index]) \
                  redis.call('COPY', ARGV[1] .. ARGV[index], ARGV[2] .. ARGV[index]) end";
    stack.redis.tell_all(&[&["EVAL", script, "0", from, to][..], &GATE_KEYS].concat()).await;
}
