//! `stampede init`.

use std::{
    fs::File,
    io::{ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
};

use anyhow::{Context, Result, bail};
use toml::Value;

use crate::{
    settings::{DEFAULT_LISTEN, Sources, random_secret},
    stores,
};

#[derive(clap::Args)]
pub struct Options {
    /// mysql://user:password@host:port/database
    #[arg(long, env = "MYSQL_URL", hide_env_values = true, default_value = "mysql://stampede@127.0.0.1:3306/stampede")]
    mysql_url: String,
    /// redis://:password@host:port
    #[arg(long, env = "REDIS_URL", hide_env_values = true, default_value = "redis://127.0.0.1:6379")]
    redis_url: String,
}

pub fn run(sources: &Sources, options: &Options) -> Result<()> {
    stores::MYSQL.parse(&options.mysql_url)?;
    stores::REDIS.parse(&options.redis_url)?;
    let [mysql_url, redis_url] = [&options.mysql_url, &options.redis_url].map(|url| Value::from(url.trim()));
    let [admin_token, buyer_secret] = [random_secret(), random_secret()];
    let text = format!(
        r#"# Stampede's settings. docs/variables.md has the others. Keep this file private.
listen = "{DEFAULT_LISTEN}"
mysql_url = {mysql_url}
redis_url = {redis_url}

# Opens the console at /admin, and the operator's API.
admin_token = "{admin_token}"
# Your shop signs each buyer's JWT with this.
buyer_secret = "{buyer_secret}"

# Where the page sends a buyer who is not signed in.
# sign_in_url = "https://shop.example.com/sign-in"
# Behind nginx or a balancer, name it, or all buyers count as one address.
# trusted_proxies = "127.0.0.1"
"#
    );
    let name = sources.file().display();
    match File::options().write(true).create_new(true).mode(0o600).open(sources.file()) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{name} exists already, and was left as it is. Edit it, or delete it to get new secrets")
        }
        file => {
            file.and_then(|mut file| file.write_all(text.as_bytes())).with_context(|| format!("cannot write {name}"))?
        }
    }
    println!("Wrote {name}, with fresh secrets. Check mysql_url and redis_url in it, and then run: stampede serve");
    Ok(())
}
