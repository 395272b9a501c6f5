//! The one way to change a sale: lock it, and apply operations to it in one transaction.

use domain::{order::Order, problem::Result, queued::Queued, sale::Settings, update::Update};

use crate::{
    attendance::{self, Service},
    change::Change,
    claims,
    editing::{self, Edit},
    events::Selection,
    holds::{self, OrderAction},
    line, parked,
    restocks::{self, Restock},
    sales::{self, Sale},
    session::Session,
};

/// Nobody else can change the sale until this is committed, or its session ends.
pub struct LockedSale<'a> {
    pub db: &'a Session,
    pub sale: Sale,
    /// By MySQL's clock, when the lock was won.
    pub now_ms: i64,
}

/// All that a transaction can do.
#[derive(Default)]
pub struct Operations {
    pub service: Service,
    pub edit: Option<Edit>,
    pub restock: Option<Restock>,
    /// One batch of the holds that are due.
    pub expires_holds: bool,
    /// They must come from a gate of the ledger's epoch.
    pub queued: Vec<Queued>,
    /// They see only orders as they were committed, so they go in a transaction of their own.
    pub actions: Vec<OrderAction>,
    /// A time by the gate's clock. Every message from before it must be recorded, or be in `queued`.
    pub advances_line_to_ms: Option<i64>,
    pub new_epoch: Option<i64>,
    pub contest: Option<Contest>,
    pub retires_gate: bool,
}

/// Between two Redis servers that both act as master.
#[derive(Clone, Copy, PartialEq)]
pub enum Contest {
    /// The one whose gate is out of date asks for it.
    Raise,
    /// The one that has it shows that it still serves.
    End,
}

pub struct Committed {
    pub sale: Sale,
    pub update: Update,
    /// One for each action.
    pub answers: Vec<Result<Order>>,
}

impl<'a> LockedSale<'a> {
    pub async fn lock(db: &'a Session, id: &str) -> Result<Self> {
        let (sale, now_ms) = sales::lock(db, id).await?;
        Ok(Self { db, sale, now_ms })
    }

    /// A sale that is new is at version 0, and needs an edit with these settings.
    pub async fn lock_or_create(db: &'a Session, id: &str, settings: &Settings) -> Result<Self> {
        sales::insert_if_new(db, id, settings).await?;
        Self::lock(db, id).await
    }

    pub async fn commit(self, operations: Operations) -> Result<Committed> {
        let Self { db, sale, now_ms } = self;
        let mut change = Change::new(db, sale, now_ms, Selection::read(db.host).await?);
        let (mut claims, mut joins) = (Vec::new(), Vec::new());
        for queued in operations.queued {
            match queued {
                Queued::Claim(claim) => claims.push(claim),
                Queued::Join(join) => joins.push(join),
                Queued::Unreadable(message) => parked::insert(db, &change.sale.id, &message).await?,
            }
        }

        attendance::defer_holds(&mut change, operations.service);
        if let Some(edit) = operations.edit {
            editing::edit(&mut change, edit).await?;
        }
        if let Some(restock) = operations.restock {
            restocks::add(&mut change, restock).await?;
        }
        // Expiry reads the next hold's end from the rows, so it comes before any new hold is made.
        if operations.expires_holds {
            holds::expire_due(&mut change, operations.service.unseen_ms).await?;
        }
        claims::record(&mut change, claims).await?;
        line::record_joins(&mut change, joins).await?;
        let answers = holds::act(&mut change, &operations.actions).await?;
        // Turns keep the units that all else has left free.
        if let Some(gate_ms) = operations.advances_line_to_ms {
            line::advance(&mut change, gate_ms).await?;
        }
        change.sale.epoch = operations.new_epoch.unwrap_or(change.sale.epoch);
        if let Some(contest) = operations.contest {
            change.sale.contested_ms = (contest == Contest::Raise).then_some(now_ms);
        }
        change.sale.retire_ms.take_if(|_| operations.retires_gate);
        attendance::renew(&change, operations.service).await?;

        let (sale, update) = change.commit().await?;
        Ok(Committed { sale, update, answers })
    }
}
