//! What people call the hashes that boards report.

use std::collections::{BTreeMap, HashMap};

use sqlx::PgExecutor;
use tussock_api::fleet::Version;
use uuid::Uuid;

use super::desired::Set;
use crate::error::Result;

const SHORT_HASH: usize = 8;

pub struct Versions(HashMap<String, Version>);

impl Versions {
    /// Linked code is in no package, so it comes with its build.
    pub async fn read(
        db: impl PgExecutor<'_>,
        workspace: Uuid,
        wanted: impl IntoIterator<Item = (&String, Option<Uuid>)>,
    ) -> Result<Self> {
        let (hashes, builds): (Vec<_>, Vec<_>) = HashMap::<_, _>::from_iter(wanted)
            .into_iter()
            .map(|(hash, build)| (hash.clone(), build))
            .unzip();
        let rows = sqlx::query!(
            r#"select wanted.hash as "hash!", builds.id,
                      coalesce((select name from releases where build_id = builds.id order by created_at limit 1),
                               projects.name || ' v' || builds.version) as "label!"
               from unnest($2::text[], $3::uuid[]) as wanted (hash, build)
               join builds on builds.id = coalesce(build, (select build_id from workspace_packages
                                                           where workspace_id = $1 and hash = wanted.hash
                                                           order by created_at limit 1))
               join projects on projects.id = project_id"#,
            workspace,
            &hashes,
            &builds as _
        );
        let rows = rows.fetch_all(db).await?.into_iter();
        let versions = rows.map(|row| {
            (row.hash.clone(), Version { hash: row.hash, label: row.label, build: Some(row.id) })
        });
        Ok(Versions(versions.collect()))
    }

    pub fn get(&self, hash: &str) -> Version {
        let unknown = || Version {
            hash: hash.to_owned(),
            label: hash.chars().take(SHORT_HASH).collect(),
            build: None,
        };
        self.0.get(hash).cloned().unwrap_or_else(unknown)
    }

    pub fn of(&self, set: &Set) -> BTreeMap<String, Version> {
        set.iter().map(|(name, hash)| (name.clone(), self.get(hash))).collect()
    }
}
