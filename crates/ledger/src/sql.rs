//! Builds statements for many rows.
//!
//! Every statement is prepared, which for hundreds of rows costs more than running it. Lists therefore come in a few
//! sizes only, so that a connection finds the statement already prepared.

use anyhow::{Context, ensure};
use domain::problem::Result;
use host::value::{Fields, Value};

use crate::session::Session;

/// No text in UTF-8 holds either byte.
const END_OF_CELL: u8 = 0xFF;
const NULL_CELL: u8 = 0xFE;

/// `(?,?,?,?)` for `IN`, with its values. The last is repeated up to a power of two.
pub fn list(values: impl IntoIterator<Item: Into<Value>>) -> (String, Vec<Value>) {
    let mut values: Vec<Value> = values.into_iter().map(Into::into).collect();
    values.resize(values.len().next_power_of_two(), values.last().cloned().unwrap_or(Value::Null));
    (marks(values.len()), values)
}

/// Runs `start VALUES (..), (..) ending` until all rows are in.
pub async fn insert(db: &Session, start: &str, mut rows: Vec<Vec<Value>>, ending: &str) -> Result<()> {
    while let Some(columns) = rows.first().map(Vec::len) {
        let count = rows_at_once(rows.len());
        let statement = format!("INSERT INTO {start} VALUES {} {ending}", vec![marks(columns); count].join(","));
        db.execute(&statement, rows.drain(..count).flatten().collect()).await?;
    }
    Ok(())
}

/// Runs `SELECT columns FROM source`, and gives its rows in no particular order.
///
/// Spin hands a component one row at a time, at a high cost for each. So MySQL joins them all into one cell.
pub async fn select_many<T>(
    db: &Session,
    (columns, source): (&str, &str),
    parameters: Vec<Value>,
    mut read: impl FnMut(&mut Fields) -> anyhow::Result<T>,
) -> Result<Vec<T>> {
    let cells = columns.split(", ").map(|column| format!("IFNULL({column}, x'{NULL_CELL:X}'), x'{END_OF_CELL:X}'"));
    let cells = cells.collect::<Vec<_>>();
    // Spin reads a long blob only if it comes from a table, which the outer query makes it do.
    let statement = format!(
        "SELECT * FROM (SELECT COUNT(*), GROUP_CONCAT({} SEPARATOR '') AS cells \
         FROM (SELECT {columns} FROM {source}) AS found) AS joined",
        cells.join(", ")
    );
    let unpack = |joined: &mut Fields| {
        let (count, joined) = (joined.read::<i64>()? as usize, joined.read::<Option<Vec<u8>>>()?.unwrap_or_default());
        let values = joined.split(|byte| *byte == END_OF_CELL);
        ensure!(values.clone().count() == count * cells.len() + 1, "MySQL cut a long answer short");
        let mut values = values.map(|cell| if cell == [NULL_CELL] { Value::Null } else { cell.to_vec().into() });
        (0..count).map(|_| read(&mut Vec::from_iter(values.by_ref().take(cells.len())).into())).collect()
    };
    Ok(db.query(&statement, parameters, unpack).await?.pop().context("MySQL gave no count")?)
}

/// A statement costs as much as a dozen rows, so the small sizes are finer: 1 to 8, 16 to 64 in eights, and then doubling.
fn rows_at_once(rows: usize) -> usize {
    match rows {
        ..8 => rows,
        8..64 => rows / 8 * 8,
        _ => 1 << rows.ilog2(),
    }
}

fn marks(count: usize) -> String {
    format!("({}?)", "?,".repeat(count - 1))
}
