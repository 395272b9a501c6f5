//! deploy/nginx/nginx.conf, unchanged, in a real nginx.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tokio::net::TcpStream;

use crate::{free_port, process::Process, programs, root};

/// nginx takes whatever comes from here for a load balancer.
pub const BALANCER: &str = "127.0.0.9";

pub struct Nginx {
    pub port: u16,
    pub tls_port: u16,
    pub folder: PathBuf,
    pub process: Process,
}

impl Nginx {
    pub async fn start(folder: &Path, upstream_ports: &[u16]) -> Result<Self> {
        let (folder, port, tls_port) = (folder.join("nginx"), free_port(), free_port());
        fs::create_dir_all(&folder)?;
        make_certificate(&folder).await?;
        fs::copy(root("deploy/nginx/nginx.conf"), folder.join("nginx.conf"))?;
        let listen = format!("listen 127.0.0.1:{port} backlog=16384 reuseport;\nlisten 127.0.0.1:{tls_port} ssl;\n");
        fs::write(
            folder.join("site.conf"),
            format!(
                "{listen}ssl_certificate certificate.pem;\nssl_certificate_key key.pem;\nset_real_ip_from {BALANCER};\n"
            ),
        )?;
        let shipped = fs::read_to_string(root("deploy/nginx/upstreams.conf"))?;
        let server = shipped.lines().find(|line| line.contains(":3000")).context("upstreams.conf has no server")?;
        let servers: Vec<_> = upstream_ports.iter().map(|port| server.replace("3000", &port.to_string())).collect();
        fs::write(folder.join("upstreams.conf"), servers.join("\n"))?;

        let mut nginx = programs::NGINX.command()?;
        let user = if nix::unistd::geteuid().is_root() { "user root;" } else { "" };
        nginx.args(["-e", "stderr", "-g", &format!("daemon off; {user}"), "-p"]).arg(&folder);
        let process = Process::start(nginx.arg("-c").arg(folder.join("nginx.conf")), Some(&folder.join("start.log")))?;
        let process = process.ready("nginx", async || TcpStream::connect(("127.0.0.1", port)).await.is_ok()).await?;
        Ok(Self { port, tls_port, folder, process })
    }
}

/// Writes certificate.pem, for 127.0.0.1 and signed by itself, and key.pem.
pub async fn make_certificate(folder: &Path) -> Result<()> {
    let arguments = "req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out certificate.pem -subj /CN=localhost \
                     -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let mut openssl = programs::OPENSSL.command()?;
    Process::run(openssl.args(arguments.split_whitespace()).current_dir(folder), Some(&folder.join("openssl.log")))
        .await
}
