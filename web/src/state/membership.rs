//! The user's standing in a workspace.

use tussock_api::Uuid;
use tussock_api::workspace::{Role, Workspace};

use super::route::within;

/// What a viewer is told wherever a change is out of reach.
pub const ONLY_VIEWS: &str =
    "You are a viewer here, so you can look but not change. An owner can make you a developer.";

pub const ROLES: [Role; 3] = [Role::Viewer, Role::Developer, Role::Owner];

pub trait Membership {
    fn title(&self) -> &str;
    /// Its ID, unless it is the account's own.
    fn organisation(&self) -> Option<Uuid>;
    fn may_change(&self) -> bool;
    fn may_manage(&self) -> bool;
    /// A route of the API that names no resource, as it acts in this workspace.
    fn path(&self, path: &str) -> String;
}

impl Membership for Workspace {
    fn title(&self) -> &str {
        self.name.as_deref().unwrap_or("Personal")
    }

    fn organisation(&self) -> Option<Uuid> {
        self.name.as_ref().map(|_| self.id)
    }

    fn may_change(&self) -> bool {
        self.role >= Role::Developer
    }

    fn may_manage(&self) -> bool {
        self.role == Role::Owner
    }

    fn path(&self, path: &str) -> String {
        within(path, self.organisation())
    }
}

/// The chosen workspace among the user's, or with no choice their own.
pub fn find(all: &[Workspace], chosen: Option<Uuid>) -> Option<&Workspace> {
    all.iter().find(|it| chosen.map_or(it.name.is_none(), |id| it.id == id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_organisation_that_the_user_is_not_in_never_stands_for_their_own_workspace() {
        let [own, acme, other] = [1, 2, 3].map(Uuid::from_u128);
        let all = [
            Workspace { id: own, name: None, role: Role::Owner },
            Workspace { id: acme, name: Some("Acme".into()), role: Role::Viewer },
        ];
        let path = |chosen| find(&all, chosen).map(|it| it.path("/fleet"));
        assert_eq!(path(None), Some("/fleet".into()));
        assert_eq!(path(Some(acme)), Some(format!("/fleet?workspace={acme}")));
        assert_eq!(path(Some(other)), None);
    }
}
