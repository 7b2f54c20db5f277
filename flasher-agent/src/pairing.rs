//! The secret that ties this agent to one account. Only the user who paired it can read that.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use tussock_api::pairing::{NewPairing, Paired};
use tussock_uplink::{Client, Failure, send};

use crate::harmless;

const FORMAT: u32 = 1;
const PAIR: &str = "Get a code from Boards in the IDE, and run `tussock-agent pair SERVER CODE`.";
pub const REVOKED: &str = "The server no longer accepts this agent: it was revoked, or its account is gone. Pair it again with a new code.";

#[derive(Serialize, Deserialize)]
pub struct Pairing {
    format: u32,
    pub server: String,
    secret: String,
}

impl Pairing {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                bail!("This agent is not paired yet. {PAIR}")
            }
            read => read.with_context(|| format!("Cannot read {}", path.display()))?,
        };
        let pairing: Pairing = serde_json::from_slice(&bytes)
            .map_err(|_| anyhow!("{} is damaged. {PAIR}", path.display()))?;
        ensure!(
            pairing.format == FORMAT,
            "{} is from a newer agent. Update this one.",
            path.display()
        );
        Ok(pairing)
    }

    pub fn client(&self) -> Result<Client> {
        Ok(Client::new(&self.server, &self.secret)?)
    }
}

pub async fn pair(path: &Path, server: &str, code: &str, name: Option<String>) -> Result<()> {
    // A code works once, so the file is made first. It is the user's alone from the start.
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let file =
        std::fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder));
    let mut file = file
        .with_context(|| format!("Cannot write in {}. Give another --config", folder.display()))?;

    let name = name.unwrap_or_else(|| gethostname::gethostname().to_string_lossy().into_owned());
    let request = Client::new(server, "none")?
        .request(Method::POST, "/pairings")
        .json(&NewPairing { code: code.to_owned(), name });
    let answer = send(request).await.map_err(|failure| match failure {
        Failure::Rejected(message) => anyhow!(message),
        failure => anyhow!(
            "Cannot reach {server}: {failure}. Check the address, and HTTPS_PROXY if you need one."
        ),
    })?;
    let Paired { secret, workspace_name } = answer
        .json()
        .await
        .map_err(|_| anyhow!("{server} is not a Tussock server. Check the address."))?;
    file.write_all(&serde_json::to_vec(&Pairing {
        format: FORMAT,
        server: server.to_owned(),
        secret,
    })?)?;
    file.persist(path).with_context(|| format!("Cannot write {}", path.display()))?;
    println!(
        "Paired with {}. Now run `tussock-agent run`, or `tussock-agent gateway` for boards on a network.",
        harmless(
            &workspace_name.map_or("a guest's workspace".to_owned(), |name| format!(
                "the workspace of {name}"
            ))
        )
    );
    Ok(())
}
