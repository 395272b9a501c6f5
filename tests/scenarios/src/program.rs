//! `stampede`, as an operator first meets it: from the archive, with nothing but its messages to go by.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use harness::{
    api::Api,
    app::PROGRAM,
    free_port,
    process::{Process, Signal},
    root, victims,
};

use crate::prelude::*;

fn stampede(program: &Path, stack: &Stack, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).env("STAMPEDE_SPIN", stack.app.runtime.program()).env("TMPDIR", stack.folder());
    for name in ["PORT", "REDIS_URL", "MYSQL_URL", "ADMIN_TOKEN", "BUYER_SECRET"] {
        command.env_remove(name);
    }
    command.current_dir(stack.folder());
    command
}

/// Gives whether it succeeded, and all that it printed.
async fn outcome(command: Command) -> (bool, String) {
    let output = tokio::process::Command::from(command).kill_on_drop(true).output().await.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn init_arguments(stack: &Stack) -> String {
    format!("init --mysql-url {} --redis-url {}", stack.mysql_url, stack.redis.url())
}

#[tokio::test]
async fn three_commands_lead_from_the_archive_to_a_sale() {
    let (Plan(stack), elsewhere) = (Plan::new().await, tempfile::tempdir().unwrap());
    let mut package = Command::new(root("target/debug/xtask"));
    Process::run(package.args(["package", "--into"]).arg(elsewhere.path()), None).await.unwrap();
    let name = concat!("stampede-", env!("CARGO_PKG_VERSION"));
    let (archive, folder) = (format!("{name}.tar.gz"), elsewhere.path().join(name));
    let run = |arguments: &str| stampede(&folder.join("bin/stampede"), &stack, arguments);

    Process::run(Command::new("tar").arg("-xzf").arg(&archive).current_dir(elsewhere.path()), None).await.unwrap();
    assert!(outcome(run(&init_arguments(&stack))).await.0);
    let (port, file) = (free_port(), stack.folder().join("stampede.toml"));
    let serve =
        Process::start(&mut run(&format!("serve --listen {port}")), Some(&stack.folder().join("app.log"))).unwrap();

    let written = fs::read_to_string(&file).unwrap();
    let secret = |name: &str| written.split_once(&format!("\n{name} = \"")).unwrap().1.split('"').next().unwrap();
    let api = Api::new(&[port], secret("admin_token"), secret("buyer_secret"));
    let sale = Sale::draft(&api, "drop", 1).create().await;
    sale.pay(&sale.buyer("ann").win_one().await, "payment").await.expect(200);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);

    let (is_ok, printed) = outcome(run("init")).await;
    assert!(!is_ok && printed.contains("exists already") && fs::read_to_string(&file).unwrap() == written, "{printed}");
    assert!(outcome(run("migrate")).await.1.contains("The schema is already at version"));
    eventually("a clean bill", async || outcome(run("doctor")).await.0).await;
    let rehearse = format!("rehearse {} --buyers 300 --stock 20 --connections 8", api.url("/"));
    let (is_ok, printed) = outcome(run(&rehearse)).await;
    assert!(is_ok && printed.contains("20 got 202, 280 got 409"), "{printed}");
    let rehearsal = &api.list("/sales").await[1];
    assert_eq!([&rehearsal["state"], &rehearsal["access"]], ["ended", "unlisted"]);
    assert!(outcome(run(&format!("{rehearse} --buyer-secret wrong"))).await.1.contains("does not accept buyer_secret"));
    serve.stop().await;
    let (is_ok, printed) = outcome(run("doctor")).await;
    assert!(printed.contains("ok    mysql: It answers.") && is_ok != printed.contains("FAIL"), "{printed}");

    let mut portable = Plan::new().await;
    portable.0.app.manifest = folder.join("spin.toml");
    portable.0.app.make_portable();
    portable.start().await.open_sale(1, &json!({})).await.buyer("ann").win_one().await;
}

#[tokio::test]
async fn whatever_is_missing_or_wrong_is_named_with_its_cure() {
    let Plan(stack) = Plan::new().await;
    let (port, taken) = (free_port(), stack.mysql_proxy.port);
    let complains = async |arguments: &str, variable: Option<(&str, &str)>, complaint: &str| {
        let mut command = stampede(&root(PROGRAM), &stack, arguments);
        command.env("PORT", port.to_string()).envs(variable);
        let (is_ok, printed) = outcome(command).await;
        assert!(!is_ok && printed.contains(complaint), "{arguments} {variable:?}: {printed}");
        assert!(!printed.contains(&stack.redis.nodes[0].server.password), "{printed}");
    };
    complains("serve", None, "Run `stampede init` first").await;
    complains("init --mysql-url localhost:3306", None, "mysql_url must be mysql://").await;
    assert!(outcome(stampede(&root(PROGRAM), &stack, &init_arguments(&stack))).await.0);

    let nowhere = format!("127.0.0.1:{}", free_port());
    for (name, value, complaint) in [
        ("STAMPEDE_SPIN", "/no/spin", "Install Spin 4.1"),
        ("SPIN_VARIABLE_REDIS_URL", &format!("redis://{nowhere}"), &*format!("Redis does not answer at {nowhere}")),
        ("SPIN_VARIABLE_MYSQL_URL", &format!("mysql://a@{nowhere}/a"), &format!("MySQL does not answer at {nowhere}")),
        ("SPIN_VARIABLE_MYSQL_URL", &format!("{}_not", stack.mysql_url), "The database must exist"),
        (
            "SPIN_VARIABLE_REDIS_URL",
            &format!("redis://:wrong@127.0.0.1:{}", stack.redis.nodes[0].server.port),
            "check redis_url",
        ),
        ("SPIN_VARIABLE_BUYER_SECRET", "short", "buyer_secret must be at least 32 bytes"),
        ("SPIN_VARIABLE_WEBHOOK_URL", "shop.example.com", "webhook_url must be a whole URL"),
        ("PORT", &taken.to_string(), "Choose another with --listen"),
    ] {
        complains("serve", Some((name, value)), complaint).await;
    }
    fs::copy(root("spin.toml"), stack.folder().join("without-components.toml")).unwrap();
    complains("serve --from without-components.toml", None, "Spin did not start").await;
    complains("doctor", None, "FAIL  drain_heartbeat").await;
    complains("rehearse localhost:3000", None, "must start with https://").await;
    complains("rehearse http://127.0.0.1/admin", None, "no path").await;
    fs::write(stack.folder().join("stampede.toml"), "mysql_uri = 'a'").unwrap();
    complains("serve", None, "unknown setting mysql_uri").await;
}

#[tokio::test]
async fn a_stop_in_mid_sale_answers_what_is_under_way_and_commits_every_claim() {
    let mut stack = Plan::new().await.serve(&[]).await;
    let sale = stack.open_sale(100_000, &json!({})).await;
    let order = sale.buyer("ann").win_one().await;
    let (_, serve) = stack.http.pop_first().unwrap();
    let family = serve.family();

    let sprung = stack.mysql_proxy.trap(Snare::Delay, holding("the-payment"));
    let stop = async {
        let sprung = sprung.await;
        sale.sell_to(0..3000).await;
        victims::signal_the_program(&serve, Signal::SIGTERM);
        eventually("the port to close", async || stack.api.get("/healthz").await.status == 0).await;
        drop(sprung);
        serve.stop().await;
    };
    join(sale.pay(&order, "the-payment").into_future(), stop).await.0.expect(200);
    assert_eq!(stack.sql("SELECT COUNT(*) FROM stampede_orders").await, [["3001"]]);
    eventually("Spin to end", async || !family.iter().copied().any(victims::is_alive)).await;
}

#[tokio::test]
async fn a_program_that_is_killed_leaves_no_spin_behind() {
    let stack = Plan::new().await.serve(&[]).await;
    let serve = &stack.http[&stack.api.ports[0]];
    let family = serve.family();
    assert!(family.len() > 3);
    victims::signal_the_program(serve, Signal::SIGKILL);
    eventually("Spin to end", async || !family.iter().copied().any(victims::is_alive)).await;
}
