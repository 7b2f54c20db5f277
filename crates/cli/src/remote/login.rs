//! `tussock login` and `tussock logout`.

use std::io::{self, IsTerminal, Write};

use reqwest::header::SET_COOKIE;
use reqwest::{Method, Url};
use serde_json::json;
use tussock_api::account::{Account, Credentials, IssuedToken, NewToken};
use tussock_api::{ProblemCode, Uuid, limits};

use super::client::{Client, Credential};
use super::connection::{address, find_workspace};
use super::credentials::{self, Draft, Login};
use crate::failure::Failure;
use crate::output::{self, Report};

#[derive(clap::Args)]
pub struct Arguments {
    /// The server, such as https://tussock.example
    #[arg(long, value_name = "URL", env = "TUSSOCK_SERVER", value_parser = address)]
    server: String,
    /// The workspace that later commands act in, by its name or ID [default: your own]
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// Ask for a token that you have made, in place of a name and a password
    #[arg(long)]
    with_token: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

pub async fn login(arguments: Arguments) -> Result<(), Failure> {
    let draft = Draft::begin()?;
    let server = arguments.server.clone();
    if !is_private(&server) {
        output::note(
            "warning: this address is not https, so others on the network can read secrets",
        );
    }
    let (token, (account, workspace)) = if arguments.with_token {
        let token = ask_secret("Token")?.trim().to_owned();
        let client = Client::new(&server, Credential::Given(token.clone()))?;
        (token, identify(&client, &arguments).await?)
    } else {
        let session = sign_in(&server).await?;
        let issue = async {
            let identity = identify(&session, &arguments).await?;
            let issued: IssuedToken = session.post("/tokens", &new_token()).await?;
            Ok::<_, Failure>((issued.secret, identity))
        };
        let issued = issue.await;
        // Nobody has its cookie after this, so it would do no harm if it stayed.
        session.delete("/session").await.ok();
        issued?
    };
    // A file that cannot be read is simply replaced.
    let earlier = credentials::read().unwrap_or_default();
    let is_kept = earlier.as_ref().is_some_and(|earlier| earlier.token == token);
    let login = Login { server, token, owns_token: !arguments.with_token, workspace };
    draft.keep(&login)?;
    if let Some(earlier) = earlier.filter(|_| !is_kept) {
        revoke(earlier).await;
    }
    let name = account.name.as_deref();
    let line = json!({ "server": login.server, "account": name, "workspace": workspace });
    let words = format!("Logged in to {} as {}", login.server, name.unwrap_or("a guest"));
    Report { json: arguments.json }.one("login", &line, &words)
}

pub async fn logout() -> Result<(), Failure> {
    let login = credentials::read();
    credentials::remove()?;
    match login {
        Ok(None) => output::note("You were not logged in"),
        Ok(Some(login)) => revoke(login).await,
        Err(_) => {
            output::note("The login could not be read. Revoke its token on your account's page")
        }
    }
    Ok(())
}

fn is_private(server: &str) -> bool {
    Url::parse(server).is_ok_and(|url| {
        url.scheme() == "https"
            || matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
    })
}

async fn sign_in(server: &str) -> Result<Client, Failure> {
    let credentials = Credentials { name: ask("Name")?, password: ask_secret("Password")? };
    let stranger = Client::new(server, Credential::None)?;
    let answer =
        stranger.send(stranger.request(Method::POST, "/session").json(&credentials)).await?;
    let cookie =
        answer.headers().get(SET_COOKIE).and_then(|it| it.to_str().ok()?.split(';').next());
    let missing = || Failure::Input(format!("{server} is not a Tussock server. Check --server."));
    Client::new(server, Credential::Session(cookie.ok_or_else(missing)?.to_owned()))
}

async fn identify(
    client: &Client,
    arguments: &Arguments,
) -> Result<(Account, Option<Uuid>), Failure> {
    let account = client.get("/account").await?;
    match &arguments.workspace {
        Some(wanted) => Ok((account, Some(find_workspace(client, wanted).await?))),
        None => Ok((account, None)),
    }
}

fn new_token() -> NewToken {
    let name = format!("tussock login on {}", gethostname::gethostname().to_string_lossy());
    NewToken { name: name.chars().take(limits::NAME_CHARACTERS).collect(), ..NewToken::default() }
}

async fn revoke(Login { server, token, owns_token, .. }: Login) {
    let client = Client::new(&server, Credential::Stored(token));
    if let Some(client) = client.ok().filter(|_| owns_token)
        && client.delete("/session").await.is_err_and(|it| it.code != ProblemCode::SignedOut)
    {
        output::note(&format!(
            "The token for {server} is forgotten, but could not be revoked. Revoke it on your account's page"
        ));
    }
}

/// Without a terminal, it is the next line of standard input.
fn ask(what: &str) -> Result<String, Failure> {
    if io::stdin().is_terminal() {
        let _ = write!(io::stderr(), "{what}: ");
    }
    let line = io::stdin().lines().next().ok_or_else(|| {
        Failure::Input(format!(
            "Standard input ended before the {}. Give the name and the password a line each, or a token with --with-token.",
            what.to_lowercase()
        ))
    })?;
    line.map_err(unreadable)
}

fn ask_secret(what: &str) -> Result<String, Failure> {
    if io::stdin().is_terminal() {
        rpassword::prompt_password(format!("{what}: ")).map_err(unreadable)
    } else {
        ask(what)
    }
}

fn unreadable(error: io::Error) -> Failure {
    Failure::Input(format!("Cannot read standard input: {error}."))
}
