//! Sends alerts, in order for each workspace and at least once.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use hmac::{Hmac, Mac};
use reqwest::redirect::Policy;
use sha2::Sha256;
use tussock_api::telemetry::Alert;

use super::address::{self, PublicOnly};
use crate::app::App;
use crate::error::Result;
use crate::words::{from_word, one_line};

const TIMEOUT: Duration = Duration::from_secs(10);
/// The pause doubles from two seconds, so these take a little over an hour.
const ATTEMPTS: i32 = 12;
const AT_ONCE: i64 = 32;

/// Takes the oldest alert of some workspaces, each of which is sent by itself so that a slow one delays no other.
pub async fn deliver(app: &App) -> Result<()> {
    let due = sqlx::query!(
        r#"update alerts set attempts = attempts + 1, due_at = now() + make_interval(secs => $2) from webhooks
           where webhooks.workspace_id = alerts.workspace_id and id in (
               select id from alerts as oldest where due_at <= now() and not exists (
                   select from alerts as older where older.workspace_id = oldest.workspace_id and older.created_at < oldest.created_at)
               order by due_at limit $1 for update skip locked)
           returning id, alerts.workspace_id, kind, text, rollout_id, epoch_ms(created_at) as "at_ms!", url, secret"#,
        AT_ONCE,
        (2 * TIMEOUT).as_secs_f64()
    );
    for row in due.fetch_all(&app.db).await? {
        let (app, id, workspace) = (app.clone(), row.id, row.workspace_id);
        let alert = Alert {
            format: 1,
            id,
            at_ms: row.at_ms,
            workspace,
            kind: from_word(row.kind)?,
            text: row.text,
            rollout: row.rollout_id,
        };
        tokio::spawn(async move {
            let failure =
                send(&alert, &row.url, &row.secret, app.config.private_webhooks).await.err();
            // If this is not stored, the alert is sent again.
            sqlx::query!(
                "with done as (delete from alerts where id = $1 and ($3::text is null or attempts >= $4)),
                      later as (update alerts set due_at = now() + make_interval(secs => 2 ^ attempts)
                                where id = $1 and $3 is not null and attempts < $4)
                 update webhooks set failure = $3, delivered_at = case when $3 is null then now() else delivered_at end
                 where workspace_id = $2",
                id,
                workspace,
                failure.as_deref().map(one_line),
                ATTEMPTS
            )
            .execute(&app.db)
            .await
        });
    }
    Ok(())
}

async fn send(alert: &Alert, url: &str, secret: &str, allows_private: bool) -> Result<(), String> {
    let url = address::checked(url, allows_private)?;
    let body = serde_json::to_vec(alert).expect("an alert is plain data");
    let signer =
        Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("a key may have any length");
    let signature = hex::encode(signer.chain_update(&body).finalize().into_bytes());

    // A redirect or a proxy would choose an address that has not been checked.
    let client = reqwest::Client::builder().redirect(Policy::none()).no_proxy().timeout(TIMEOUT);
    let client = if allows_private { client } else { client.dns_resolver(Arc::new(PublicOnly)) };
    let request = client.build().map_err(root_cause)?.post(url).body(body);
    let request = request
        .header("content-type", "application/json")
        .header("tussock-signature", format!("sha256={signature}"));
    match request.send().await.map_err(root_cause)?.status() {
        status if status.is_success() => Ok(()),
        status => Err(format!("The webhook answered {status}.")),
    }
}

fn root_cause(error: reqwest::Error) -> String {
    let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
