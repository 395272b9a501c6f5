//! Runs tests/browser in Chromium, against a stack that signs buyers in at examples/shop.

use std::{env, fs, process::Command};

use anyhow::Result;
use harness::{free_port, programs, root, stack::Plan};

use crate::steps::run_in_root;

/// First installs the tools of package.json, if they are missing or out of date.
pub async fn npx() -> Result<Command> {
    let folder = programs::NODE.path()?.with_file_name("");
    let path = env::join_paths([folder].into_iter().chain(env::split_paths(&env::var("PATH")?)))?;
    let changed = |file| fs::metadata(root(file)).and_then(|file| file.modified()).ok();
    if changed("node_modules/.package-lock.json") < changed("package-lock.json") {
        run_in_root(Command::new("npm").args(["ci", "--no-audit", "--no-fund"]).env("PATH", &path)).await?;
    }
    let mut npx = Command::new("npx");
    npx.args(["--no", "--"]).env("PATH", path);
    Ok(npx)
}

pub async fn test(filter: Option<&str>) -> Result<()> {
    let chromium = match env::var_os("STAMPEDE_CHROMIUM") {
        Some(chosen) => chosen.into(),
        None => programs::from_debian("chromium", &["chromium", "chromium-browser", "google-chrome"]).await?,
    };
    let (shop, sms_port) = (format!("http://127.0.0.1:{}", free_port()), free_port());
    let mut plan = Plan::new().await.set("sign_in_url", &format!("{shop}/sign-in")).set("cors_origins", &shop);
    plan.0.app.send_webhooks(&format!("{shop}/webhook"));
    let stack = plan.start().await;

    let mut playwright = npx().await?;
    playwright
        .args(["playwright", "test", "--config", "tests/browser"])
        .args(filter.map(|filter| format!("--grep={filter}")));
    playwright.env("CHROMIUM", chromium).env("STAMPEDE_URL", stack.api.url("")).env("SHOP_URL", shop);
    playwright.env("SMS_URL", format!("http://127.0.0.1:{sms_port}"));
    playwright.envs(
        ["admin_token", "buyer_secret", "webhook_secret"].map(|name| (name.to_uppercase(), &stack.app.variables[name])),
    );
    run_in_root(&mut playwright).await
}
