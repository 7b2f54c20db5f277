//! The settings of a school's sign-in.

use anyhow::{bail, ensure};
use reqwest::Url;

use super::is_loopback;
use super::variables::variable;

/// An OpenID Connect provider, and what it knows this server by.
#[derive(Clone)]
pub struct SchoolProvider {
    /// What follows "Sign in with".
    pub name: String,
    /// Exactly as the provider's own description spells it.
    pub issuer: String,
    pub client_id: String,
    /// A public client has none.
    pub client_secret: Option<String>,
    /// The domains whose addresses count as verified when the provider does not say.
    pub email_domains: Vec<String>,
}

impl SchoolProvider {
    pub(super) fn from_env() -> anyhow::Result<Option<Self>> {
        let client_secret = variable("TUSSOCK_OIDC_CLIENT_SECRET")?;
        let (issuer, client_id) =
            match (variable("TUSSOCK_OIDC_ISSUER")?, variable("TUSSOCK_OIDC_CLIENT_ID")?) {
                (Some(issuer), Some(client_id)) => (issuer, client_id),
                (None, None) if client_secret.is_none() => return Ok(None),
                _ => bail!(
                    "A school's sign-in needs both TUSSOCK_OIDC_ISSUER and TUSSOCK_OIDC_CLIENT_ID."
                ),
            };
        let name = variable("TUSSOCK_OIDC_NAME")?.unwrap_or_else(|| "your school".to_owned());
        let domains = variable("TUSSOCK_OIDC_EMAIL_DOMAINS")?.unwrap_or_default();
        let domains = domains.split([',', ';', ' ', '@']).filter(|domain| !domain.is_empty());
        let email_domains = domains.map(str::to_owned).collect();
        Ok(Some(SchoolProvider { name, issuer, client_id, client_secret, email_domains }))
    }

    pub(super) fn check(&self) -> anyhow::Result<()> {
        let is_issuer = |url: Url| {
            (url.scheme() == "https" || url.scheme() == "http" && is_loopback(&url))
                && url.query().is_none()
                && !url.path().contains("/.well-known/")
        };
        ensure!(
            self.issuer.parse().is_ok_and(is_issuer),
            "TUSSOCK_OIDC_ISSUER is `{}`. Give the provider's https:// address, without \
             /.well-known/openid-configuration.",
            self.issuer
        );
        Ok(())
    }
}
