//! What a user starts from: `./dev up`, the manifests, and the portable edition.

use std::{fs, process::Command};

use harness::{api::Api, free_port, process::Process, root};
use wasmparser::{Parser, Payload};

use crate::prelude::*;

#[tokio::test]
async fn dev_up_sells_the_demo_item_stops_cleanly_and_keeps_its_data() {
    let (state, port) = (harness::scratch().unwrap(), free_port());
    let start = async || {
        let mut up = Command::new(root("target/debug/xtask"));
        up.arg("up").env("PORT", port.to_string()).env("STATE_DIR", state.path());
        let up =
            up.env_remove("ADMIN_TOKEN").env_remove("BUYER_SECRET").env_remove("REDIS_URL").env_remove("MYSQL_URL");
        let process = Process::start(up, Some(&state.path().join("up.log"))).unwrap();
        let process = process
            .ready("./dev up", async || Api::new(&[port], "", "").get("/readyz").await.status == 200)
            .await
            .unwrap();
        let secret = |name| fs::read_to_string(state.path().join(name)).unwrap().trim().to_owned();
        (process, Sale::draft(&Api::new(&[port], &secret("admin_token"), &secret("buyer_secret")), "demo", 0))
    };

    let (process, demo) = start().await;
    let order = demo.buyer("ann").win(&json!({"sku": "42"})).await;
    process.stop().await;
    assert_eq!(demo.api.get("/healthz").await.status, 0);
    assert!(fs::read_to_string(state.path().join("mysql/mysql.log")).unwrap().contains("Shutdown complete"));

    let (_process, demo) = start().await;
    assert_eq!(demo.buyer("ann").poll(&order).insist().await.expect(200), order);
}

#[test]
fn the_portable_edition_asks_for_nothing_beyond_spin_2() {
    let wasm = fs::read(root("target/wasm32-unknown-unknown/release/portable.wasm")).unwrap();
    let (mut depth, mut imports) = (0, Vec::new());
    for payload in Parser::new(0).parse_all(&wasm) {
        match payload.unwrap() {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                imports.extend(section.into_iter().map(|import| import.unwrap().name.name))
            }
            _ => {}
        }
    }
    let world = [
        ("wasi:", "@0.2.0", "cli clocks http io random"),
        ("fermyon:spin/", "@2.0.0", "mysql rdbms-types redis variables"),
    ];
    for import in &imports {
        let name =
            |(start, end, _): &(&str, &str, &str)| import.strip_prefix(start)?.strip_suffix(end)?.split('/').next();
        assert!(world.iter().any(|part| part.2.split(' ').any(|known| name(part) == Some(known))), "{import}");
    }
    assert!(imports.contains(&"fermyon:spin/redis@2.0.0"));
    let manifest = fs::read_to_string(root("spin.portable.toml")).unwrap();
    assert_eq!(manifest.matches("[[trigger.").count(), manifest.matches("[[trigger.http]]").count());
}

#[tokio::test]
async fn a_poll_confirms_an_order_in_the_portable_edition_with_no_scheduler() {
    let mut plan = Plan::new().await;
    plan.0.app.make_portable();
    let stack = plan.start_bare().await;
    stack.api.admin("POST", "/migrate").await.expect(200);
    let sale = stack.open_sale(1, &json!({"hold_seconds": 2, "grace_seconds": 0})).await;
    let ann = sale.buyer("ann");
    let order = ann.win_one().await;
    stack.redis.tell_all(&["FLUSHALL"]).await;
    ann.sees(&order, "expired").await;
}

#[test]
fn every_variable_is_in_both_manifests_and_in_the_manual() {
    let read = |path| fs::read_to_string(root(path)).unwrap();
    let variables =
        |manifest: &str| manifest.split("[variables]").nth(1).unwrap().split("[[").next().unwrap().to_owned();
    let (standard, manual) = (variables(&read("spin.toml")), read("docs/variables.md"));
    // The portable edition has no front and no drain.
    let is_shared =
        |line: &&str| line.contains(" = {") && !line.starts_with("batch_key") && !line.starts_with("health_");
    let portable = variables(&read("spin.portable.toml"));
    assert_eq!(Vec::from_iter(standard.lines().filter(is_shared)), Vec::from_iter(portable.lines().filter(is_shared)));
    for (name, _) in standard.lines().filter_map(|line| line.split_once(" = {")) {
        assert!(manual.contains(&format!("`{name}`")), "{name}");
    }
}

#[tokio::test]
async fn the_doctor_finds_an_empty_allow_list_entry_in_the_portable_edition() {
    let mut plan = Plan::new().await.set("alert_allow", "");
    plan.0.app.make_portable();
    assert!(plan.start_bare().await.api.admin("GET", "/doctor").await.text().contains("Unset alert_allow."));
}
