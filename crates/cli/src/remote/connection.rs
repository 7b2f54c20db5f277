//! Which server a command talks to, as whom, and in which workspace.

use reqwest::Url;
use tussock_api::Uuid;
use tussock_api::account::Account;
use tussock_api::workspace::Workspace;

use super::client::{Client, Credential};
use super::credentials;
use crate::failure::Failure;
use crate::output::Report;

const DEFAULT_SERVER: &str = "http://127.0.0.1:8080";

#[derive(clap::Args)]
#[command(next_help_heading = "Server and output")]
pub struct Connection {
    /// The server, such as https://tussock.example [default: that of `tussock login`]
    #[arg(long, global = true, value_name = "URL", env = "TUSSOCK_SERVER", value_parser = address)]
    server: Option<String>,
    /// The workspace, by its name or ID [default: that of `tussock login`, or else the token's]
    #[arg(long, global = true, value_name = "NAME", env = "TUSSOCK_WORKSPACE")]
    workspace: Option<String>,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
}

/// One spelling for each server, so that two can be compared.
pub fn address(text: &str) -> Result<String, &'static str> {
    let is_plain = |url: &Url| {
        let has_user = !url.username().is_empty() || url.password().is_some();
        matches!(url.scheme(), "http" | "https")
            && !has_user
            && url.query().or(url.fragment()).is_none()
    };
    let url = Url::parse(text).ok().filter(is_plain);
    let url = url.ok_or("give an address such as https://tussock.example")?;
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

impl Connection {
    pub async fn open(&self) -> Result<(Client, Report), Failure> {
        let variable = std::env::var("TUSSOCK_TOKEN").unwrap_or_default().trim().to_owned();
        let needs_login = variable.is_empty() || self.server.is_none();
        let login = if needs_login { credentials::read()? } else { None };
        let stored_server = login.as_ref().map(|login| login.server.clone());
        let server = self.server.clone().or(stored_server).unwrap_or(DEFAULT_SERVER.to_owned());
        let mut client = match login {
            _ if !variable.is_empty() => Client::new(&server, Credential::Variable(variable))?,
            Some(login) if login.server == server => {
                let mut client = Client::new(&server, Credential::Stored(login.token))?;
                client.workspace = login.workspace;
                client
            }
            _ => {
                return Err(Failure::Input(format!(
                    "You are not logged in to {server}. Run `tussock login --server {server}`, or set TUSSOCK_TOKEN."
                )));
            }
        };
        if let Some(wanted) = &self.workspace {
            // The login's may be one that the account has left.
            client.workspace = None;
            client.workspace = Some(find_workspace(&client, wanted).await?);
        }
        Ok((client, Report { json: self.json }))
    }
}

/// An account's own workspace goes by the account's name.
pub async fn find_workspace(client: &Client, wanted: &str) -> Result<Uuid, Failure> {
    let account: Account = client.get("/account").await?;
    let all: Vec<Workspace> = client.get("/workspaces").await?;
    let name = |workspace: &Workspace| {
        workspace.name.clone().or(account.name.clone()).unwrap_or(workspace.id.to_string())
    };
    let is_wanted = |it: &&Workspace| name(it) == wanted || wanted.parse() == Ok(it.id);
    match Vec::from_iter(all.iter().filter(is_wanted))[..] {
        [workspace] => Ok(workspace.id),
        [] => Err(Failure::Input(format!(
            "You can reach no workspace called `{wanted}`. Give --workspace one of: {}.",
            Vec::from_iter(all.iter().map(name)).join(", ")
        ))),
        ref several => Err(Failure::ambiguous("workspaces", several.iter().map(|it| it.id))),
    }
}

#[cfg(test)]
mod tests {
    use super::address;

    #[test]
    fn one_server_has_one_spelling() {
        assert_eq!(address("HTTPS://Tussock.example:443/"), address("https://tussock.example"));
        assert_ne!(address("http://tussock.example"), address("https://tussock.example"));
        assert_eq!(address("http://[::1]:80/lab/").as_deref(), Ok("http://[::1]/lab"));
    }

    #[test]
    fn an_address_has_nothing_but_a_scheme_a_host_and_a_path() {
        for text in ["tussock.example", "ftp://a", "https://me:pw@a", "https://a?b", "https://a#b"]
        {
            assert!(address(text).is_err(), "{text}");
        }
    }
}
