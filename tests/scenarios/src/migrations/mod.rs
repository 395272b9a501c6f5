//! Changes of schema: interrupted, raced, and made under a running process.

mod failing_driver;

use ledger::{migrations, schema};

use self::failing_driver::{Failure, ledger_on};
use crate::prelude::*;

/// None of these statements is harmless to repeat.
const EXAMPLES: [&str; 2] = [
    "CREATE TABLE notes (id BIGINT PRIMARY KEY, count BIGINT, old BIGINT);\nINSERT INTO notes VALUES (1, 10, 0);\n",
    "ALTER TABLE notes ADD COLUMN new BIGINT;\nUPDATE notes SET count = count + 1;\nCREATE INDEX by_new ON notes (new);\n\
     ALTER TABLE notes ADD CONSTRAINT positive CHECK (count > 0);\nALTER TABLE notes DROP COLUMN old;\n\
     ALTER TABLE notes ADD CONSTRAINT parent FOREIGN KEY (new) REFERENCES notes (id);\n\
     CREATE TABLE scrap (id BIGINT);\nDROP TABLE scrap;\n\n",
];

async fn apply_examples(stack: &Stack, failure: Option<Failure>) -> Result<Vec<i64>, String> {
    let ledger = ledger_on(&stack.mysql_url, failure);
    let applied = ledger.session_on_any_schema(async |db| migrations::apply(db, &EXAMPLES).await).await;
    applied.map_err(|problem| problem.detail.into())
}

#[tokio::test]
async fn a_migration_can_be_interrupted_before_or_after_any_statement() {
    let Plan(stack) = Plan::new().await;
    let take_outcome = async || {
        let queries =
            ["SHOW TABLES", "SHOW CREATE TABLE notes", "SELECT * FROM notes", "SELECT * FROM stampede_migrations"];
        let outcome = join_all(queries.map(|query| stack.sql(query))).await;
        stack.sql("DROP TABLE notes, stampede_migrations, stampede_migration_progress").await;
        outcome
    };
    assert_eq!(apply_examples(&stack, None).await, Ok(vec![1, 2]));
    let whole = take_outcome().await;
    assert_eq!(whole[2], [["1", "11", ""]]);

    for failure in (0..).flat_map(|call| [false, true].map(|takes_effect| Failure { call, takes_effect })) {
        if apply_examples(&stack, Some(failure)).await.is_ok() {
            return assert!(failure.call > 30, "{failure:?}");
        }
        apply_examples(&stack, None).await.unwrap();
        assert_eq!(take_outcome().await, whole, "{failure:?}");
    }
}

#[tokio::test]
async fn a_change_made_by_hand_is_never_taken_for_the_migrations_own() {
    let Plan(stack) = Plan::new().await;
    stack.sql("CREATE TABLE notes (mine BIGINT)").await;
    for _ in 0..2 {
        assert!(apply_examples(&stack, None).await.unwrap_err().contains("Migration 1 stopped at its statement 1."));
    }
    stack.sql("DROP TABLE notes").await;
    assert_eq!(apply_examples(&stack, None).await, Ok(vec![1, 2]));

    let (ledger, [first, second]) = (ledger_on(&stack.mysql_url, None), EXAMPLES);
    let with_index = [first, second, "CREATE UNIQUE INDEX by_count ON notes (count);\n"];
    for by_hand in ["INSERT INTO notes VALUES (2, 11, NULL)", "CREATE INDEX by_count ON notes (count)"] {
        stack.sql(by_hand).await;
        let applied = ledger.session_on_any_schema(async |db| migrations::apply(db, &with_index).await).await;
        assert!(applied.unwrap_err().detail.contains("Migration 3 stopped"));
    }
}

#[tokio::test]
async fn an_account_that_may_drop_nothing_can_set_the_schema_up() {
    let Plan(stack) = Plan::new().await;
    let database = &stack.sql("SELECT DATABASE()").await[0][0];
    stack.sql("CREATE USER IF NOT EXISTS 'narrow'@'127.0.0.1'").await;
    let privileges = "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX";
    stack.sql(&format!("GRANT {privileges} ON `{database}`.* TO 'narrow'@'127.0.0.1'")).await;
    let server = stack.mysql_url.split_once('@').unwrap().1;
    let ledger = ledger_on(&format!("mysql://narrow@{server}"), None);
    ledger.session_on_any_schema(async |db| migrations::apply(db, schema::MIGRATIONS).await).await.unwrap();
    assert!(ledger.session(async |db| db.now_ms().await).await.is_ok());
}

#[tokio::test]
async fn migrations_can_race_repeat_and_resume() {
    let stack = Plan::new().await.start_bare().await;
    let migrate = || stack.api.admin("POST", "/migrate");
    let sale = Sale::draft(&stack.api, "drop", 1);
    assert_eq!(stack.api.get("/readyz").await.status, 503);
    assert!(text(&sale.put().await.refused(503, "unavailable")["detail"]).contains("migrate"));

    let broken = stack.mysql_proxy.trap(Snare::LoseRequest, holding("EXISTS stampede_payments"));
    let (reply, _) = join(migrate().into_future(), async { drop(broken.await) }).await;
    assert!(text(&reply.refused(503, "outcome_unknown")["detail"]).contains("Migration 1 stopped at its statement 5"));
    assert!(text(&sale.put().await.refused(503, "unavailable")["detail"]).contains("migrate"));

    let replies = join_all((0..8).map(|_| migrate().insist())).await;
    assert_eq!(replies.iter().filter(|reply| reply.expect(200)["applied"] != json!([])).count(), 1);
    stack.api.get("/readyz").await.expect(200);
    sale.put().await.expect(201);
    assert_eq!(migrate().await.expect(200)["applied"], json!([]));

    stack.sql("INSERT INTO stampede_migrations VALUES (999)").await;
    assert!(text(&migrate().await.refused(503, "unavailable")["detail"]).contains("newer release"));
}

#[tokio::test]
async fn a_running_process_notices_a_schema_that_has_moved_on() {
    let stack = Stack::start().await;
    let sale = stack.open_sale(5, &json!({})).await;
    let first = sale.buyer("ann").win_one().await;

    stack.sql("INSERT INTO stampede_migrations VALUES (999)").await;
    assert!(text(&sale.pay(&first, "p").await.refused(503, "unavailable")["detail"]).contains("newer release"));
    let (bob, before) = (sale.buyer("bob"), stack.log().len());
    let claim = bob.try_to_buy().await.expect(202);
    eventually("the drain to say why it stops", async || {
        let is_from_drain = |line: &&str| ["drain\",", "sweep\","].iter().any(|during| line.contains(during));
        stack.log()[before..].lines().filter(is_from_drain).filter(|line| line.contains("version 999")).count() > 1
    })
    .await;
    assert_eq!(bob.poll(&claim).await.expect(200)["status"], "pending");

    stack.sql("DELETE FROM stampede_migrations WHERE number = 999").await;
    bob.sees(&claim, "confirmed").await;
}
