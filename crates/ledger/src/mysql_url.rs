//! The variable `mysql_url`, in a form that makes Spin do what it says.

use domain::problem::Result;
use host::{Host, misconfigured};
use url::Url;

/// Spin panics at any other, and answers with an empty 500.
const OPTIONS: &str = "pool_min pool_max inactive_connection_ttl ttl_check_interval conn_ttl abs_conn_ttl \
    abs_conn_ttl_jitter tcp_keepalive max_allowed_packet wait_timeout enable_cleartext_plugin reset_connection \
    tcp_nodelay stmt_cache_size prefer_socket secure_auth client_found_rows socket compression require_ssl verify_ca \
    verify_identity built_in_roots";

pub async fn read(host: &Host) -> Result<String> {
    let url = Url::parse(&host.variable("mysql_url").await?);
    let mut url = url.map_err(|_| misconfigured("mysql_url", "must be mysql://user:password@host:port/database"))?;
    if let Some((name, _)) = url.query_pairs().find(|(name, _)| !is_option(name)) {
        return Err(misconfigured(
            "mysql_url",
            &format!("has the unknown option {name}. For TLS add ?ssl-mode=required"),
        ));
    }
    // Spin knows only ssl-mode, and without it turns off the TLS that the driver's own option has asked for.
    if url.query_pairs().any(|(name, value)| name == "require_ssl" && value != "false") {
        url.query_pairs_mut().append_pair("ssl-mode", "required");
    }
    // The driver would otherwise leave TCP for the server's own socket file, and keep too few statements prepared.
    for (option, value) in [("prefer_socket", "false"), ("stmt_cache_size", "128")] {
        if !url.query_pairs().any(|(name, _)| name == option) {
            url.query_pairs_mut().append_pair(option, value);
        }
    }
    Ok(url.into())
}

fn is_option(name: &str) -> bool {
    OPTIONS.split(' ').any(|option| option == name) || ["ssl-mode", "sslmode"].contains(&name.to_lowercase().as_str())
}
