//! `tussock login` and `tussock logout`.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tussock_api::account::{IssuedToken, Token};
use tussock_system::{Client, Service};

use super::terminal::{PASSWORD, Terminal};
use crate::project::run;

#[tokio::test]
async fn a_login_is_private_goes_only_to_its_server_and_ends_with_a_logout() {
    let service = Service::start(&["--no-runner"]).await.unwrap();
    let ada = Client::sign_up(&service.url, "ada", PASSWORD).await.unwrap();
    let acme = ada.post("/workspaces", &json!({ "name": "Acme" })).await.unwrap();
    let acme: Value = acme.json().await.unwrap();
    let tokens = async || ada.get::<Vec<Token>>("/tokens").await.unwrap().len();
    let (terminal, url) = (Terminal::new(), &service.url);
    let login = |more: &str, input: &str| {
        terminal.run_with_input(&format!("login --json --server {url}/{more}"), input)
    };
    let typed = format!("ada\r\n{PASSWORD}\r\n");

    terminal.run(&format!("boards list --server {url}")).expect(1).saying("tussock login");
    login("", "ada\n").expect(1).saying("ended before the password");
    login("", "ada\nwrong password\n").expect(1).saying("password");
    login(" --workspace Ace", &typed).expect(1).saying("one of: ada, Acme");
    assert_eq!((tokens().await, terminal.login_file().exists()), (0, false));

    login("", &typed).expect(0);
    let said = login(" --workspace Acme", &typed).expect(0).lines();
    let line = json!({ "kind": "login", "server": url, "account": "ada", "workspace": acme["id"] });
    assert_eq!((said, tokens().await), (vec![line], 1));
    assert_eq!(fs::metadata(terminal.login_file()).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!fs::read_to_string(terminal.login_file()).unwrap().contains(PASSWORD));
    terminal.run("boards list").expect(0);
    run(terminal.command("boards list").env("TUSSOCK_TOKEN", "wrong"))
        .expect(1)
        .saying("refused TUSSOCK_TOKEN");

    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    other.set_nonblocking(true).unwrap();
    let elsewhere = format!("boards list --server http://{}", other.local_addr().unwrap());
    terminal.run(&elsewhere).expect(1).saying("not logged in to");
    assert_eq!(other.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    let stolen = fs::read(terminal.login_file()).unwrap();
    terminal.run("logout").expect(0);
    assert_eq!((tokens().await, terminal.login_file().exists()), (0, false));
    fs::write(terminal.login_file(), stolen).unwrap();
    terminal.run("boards list").expect(1).saying("expired or was revoked");

    let given = ada.post("/tokens", &json!({ "name": "CI" })).await.unwrap();
    let given: IssuedToken = given.json().await.unwrap();
    login(" --with-token", "tussock_wrong\n").expect(1).saying("refused that token");
    login(" --with-token", &given.secret).expect(0);
    terminal.run("release list").expect(0);
    terminal.run("logout").expect(0);
    assert_eq!(tokens().await, 1, "a token that was given may have other uses");
}

#[test]
fn a_login_that_cannot_be_read_is_explained_and_can_be_removed() {
    let terminal = Terminal::new();
    fs::create_dir(terminal.login_file().parent().unwrap()).unwrap();
    for (text, words) in [("{", "is damaged"), (r#"{"format":2,"a":1}"#, "another version")] {
        fs::write(terminal.login_file(), text).unwrap();
        terminal.run("boards list").expect(1).saying(words);
        terminal.run("logout").expect(0);
        assert!(!terminal.login_file().exists());
    }
}
