//! Money that the shop must give back.

use domain::{
    lifecycle::{Payment, RefundReason},
    order::{Order, derive_id},
    problem::{Code, Result},
    time::Time,
};
use host::{
    value::{Fields, Value},
    values,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::session::Session;

const COLUMNS: &str = "sale, id, order_id, payment_id, amount, currency, reason, status, created_ms";

#[derive(Clone, Copy, Deserialize, Serialize, EnumString, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RefundStatus {
    Due,
    Done,
}

#[derive(Serialize, JsonSchema)]
pub struct Refund {
    #[serde(skip)]
    pub number: i64,
    sale: String,
    id: String,
    order: String,
    payment_id: String,
    /// In minor units.
    amount: i64,
    currency: String,
    reason: RefundReason,
    status: RefundStatus,
    created_at: Time,
}

impl Refund {
    pub(crate) fn due(
        sale: &str,
        order: &Order,
        Payment { id: payment_id, amount, currency, .. }: Payment,
        reason: RefundReason,
        now_ms: i64,
    ) -> Self {
        Self {
            number: 0,
            sale: sale.into(),
            id: derive_id(&["refund", sale, &payment_id]),
            order: order.id.clone(),
            payment_id,
            amount,
            currency,
            reason,
            status: RefundStatus::Due,
            created_at: Time(now_ms),
        }
    }

    pub(crate) async fn insert(&self, db: &Session) -> Result<()> {
        let Self { sale, id, order, payment_id, amount, currency, .. } = self;
        let (reason, status): (&str, &str) = (self.reason.into(), self.status.into());
        let row = values![sale, id, order, payment_id, *amount, currency, reason, status, self.created_at.0];
        db.execute(&format!("INSERT INTO stampede_refunds ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"), row).await
    }
}

pub async fn list(
    db: &Session,
    sale: &str,
    status: Option<RefundStatus>,
    after: i64,
    limit: i64,
) -> Result<Vec<Refund>> {
    let condition = format!("number > ? AND status = COALESCE(?, status) ORDER BY number LIMIT {limit}");
    select(db, &condition, values![sale, after, status.map(<&str>::from)]).await
}

pub async fn mark_done(db: &Session, sale: &str, id: &str) -> Result<Refund> {
    db.execute("UPDATE stampede_refunds SET status = 'done' WHERE sale = ? AND id = ?", values![sale, id]).await?;
    let refund = select(db, "id = ?", values![sale, id]).await?.pop();
    db.commit().await?;
    refund.ok_or_else(|| Code::NotFound.because("There is no such refund."))
}

async fn select(db: &Session, condition: &str, parameters: Vec<Value>) -> Result<Vec<Refund>> {
    let read = |row: &mut Fields| {
        Ok(Refund {
            number: row.read()?,
            sale: row.read()?,
            id: row.read()?,
            order: row.read()?,
            payment_id: row.read()?,
            amount: row.read()?,
            currency: row.read()?,
            reason: row.parse()?,
            status: row.parse()?,
            created_at: Time(row.read()?),
        })
    };
    db.query(
        &format!("SELECT number, {COLUMNS} FROM stampede_refunds WHERE sale = ? AND {condition}"),
        parameters,
        read,
    )
    .await
}
