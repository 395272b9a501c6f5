//! Applies migrations one statement at a time, so that a run can be interrupted anywhere and taken up again.
//!
//! A change of rows is committed together with the note that it is done. A change of schema commits by itself, so an
//! interruption leaves that one statement in doubt. It is then run again, and may answer that it has been done.

use domain::problem::{Code, Problem, Result};
use host::{value::Fields, values};

use crate::{schema, session::Session};

/// Named locks are shared by all of a server's databases.
const LOCK_NAME: &str = "CONCAT('stampede:', LEFT(DATABASE(), 55))";

/// MySQL's and MariaDB's errors for adding what exists and dropping what does not: tables, columns, keys, constraints.
/// A migration may change the schema in no other way, unless it is harmless to repeat.
const ALREADY_DONE: [u16; 10] = [1050, 1051, 1060, 1061, 1068, 1091, 1826, 3821, 3822, 3940];

const VERSIONS_TABLE: &str =
    "CREATE TABLE IF NOT EXISTS stampede_migrations (number BIGINT NOT NULL PRIMARY KEY) ENGINE = InnoDB";
const PROGRESS_TABLE: &str = "CREATE TABLE IF NOT EXISTS stampede_migration_progress \
    (number BIGINT NOT NULL PRIMARY KEY, statements_done BIGINT NOT NULL, next_is_in_doubt BIGINT NOT NULL) ENGINE = InnoDB";

struct Progress {
    number: i64,
    statements_done: i64,
    next_is_in_doubt: bool,
}

/// Gives the numbers, from 1, of the migrations that this call brought to their end.
pub async fn apply(db: &Session, migrations: &[&str]) -> Result<Vec<i64>> {
    db.allow_scans();
    // Whoever has the named lock must not be kept waiting for this session's shared one.
    db.rollback().await?;
    if db.number(&format!("SELECT GET_LOCK({LOCK_NAME}, 25)"), values![]).await? != Some(1) {
        return Err(Code::Unavailable.because("Another migration is still running. Try again."));
    }
    let applied = apply_missing(db, migrations).await;
    let released = db.execute(&format!("DO RELEASE_LOCK({LOCK_NAME})"), values![]).await;
    applied.and_then(|numbers| released.map(|()| numbers))
}

async fn apply_missing(db: &Session, migrations: &[&str]) -> Result<Vec<i64>> {
    db.execute(VERSIONS_TABLE, values![]).await?;
    db.execute(PROGRESS_TABLE, values![]).await?;
    let (begun, latest) = (schema::version(db).await?, migrations.len() as i64);
    if begun > latest {
        return Err(schema::mismatch(begun, latest));
    }

    let mut applied = Vec::new();
    if let Some(unfinished) = read_progress(db).await? {
        applied.push(finish(db, migrations, unfinished).await?);
    }
    for number in begun + 1..=latest {
        applied.push(finish(db, migrations, begin(db, number).await?).await?);
    }
    Ok(applied)
}

/// Waits for the transactions that read the earlier version. The row is committed with the first note of progress.
async fn begin(db: &Session, number: i64) -> Result<Progress> {
    db.execute("SELECT number FROM stampede_migrations FOR UPDATE", values![]).await?;
    db.execute("INSERT INTO stampede_migrations VALUES (?)", values![number]).await?;
    Ok(Progress { number, statements_done: 0, next_is_in_doubt: false })
}

async fn finish(db: &Session, migrations: &[&str], mut progress: Progress) -> Result<i64> {
    // A checkout on Windows may have changed the line ends.
    let migration = migrations[progress.number as usize - 1].replace('\r', "");
    let statements = migration.split(";\n").filter(|statement| !statement.trim().is_empty());
    for statement in statements.skip(progress.statements_done as usize) {
        commit_progress(db, &Progress { next_is_in_doubt: true, ..progress }).await?;
        match db.execute(statement, values![]).await {
            Err(problem) if error_code(&problem).is_none() => return Err(failure(&progress, &problem)),
            // A refused statement adds no doubt, so that a change which someone else makes is never taken for it.
            Err(problem) if !(progress.next_is_in_doubt && is_already_done(&problem)) => {
                commit_progress(db, &progress).await?;
                return Err(failure(&progress, &problem));
            }
            _ => (progress.statements_done, progress.next_is_in_doubt) = (progress.statements_done + 1, false),
        }
    }
    db.execute("DELETE FROM stampede_migration_progress", values![]).await?;
    db.commit().await?;
    Ok(progress.number)
}

async fn read_progress(db: &Session) -> Result<Option<Progress>> {
    let read = |row: &mut Fields| {
        Ok(Progress { number: row.read()?, statements_done: row.read()?, next_is_in_doubt: row.read()? })
    };
    let statement = "SELECT number, statements_done, next_is_in_doubt FROM stampede_migration_progress";
    Ok(db.query(statement, values![], read).await?.pop())
}

async fn commit_progress(db: &Session, progress: &Progress) -> Result<()> {
    let row = values![progress.number, progress.statements_done, i64::from(progress.next_is_in_doubt)];
    db.execute("REPLACE INTO stampede_migration_progress VALUES (?, ?, ?)", row).await?;
    db.commit().await
}

/// `None` if the server gave no answer. Spin hands over only the text of an error.
fn error_code(problem: &Problem) -> Option<u16> {
    problem.facts.cause.as_deref()?.split_once("ServerError { code: ")?.1.split(',').next()?.parse().ok()
}

fn is_already_done(problem: &Problem) -> bool {
    // MariaDB has no code of its own for a foreign key that exists.
    let is_duplicate_key = problem.facts.cause.as_deref().is_some_and(|cause| cause.contains("(errno: 121 "));
    is_duplicate_key || error_code(problem).is_some_and(|code| ALREADY_DONE.contains(&code))
}

fn failure(Progress { number, statements_done, .. }: &Progress, problem: &Problem) -> Problem {
    let detail = format!(
        "Migration {number} stopped at its statement {}. The app's log has the cause. The next call goes on from there.",
        statements_done + 1
    );
    Problem { detail: detail.into(), ..problem.clone() }.after_a_change()
}
