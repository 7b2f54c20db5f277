//! The page's addresses. One that is in an organisation says so, so that it can be shared.

use tussock_api::Uuid;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Home,
    Account,
    Administration,
    Project(Uuid),
    Fleet,
    Board(Uuid),
    Fault(Uuid),
    Releases,
    Rollouts,
    /// With the release that the form starts with.
    NewRollout(Option<Uuid>),
    Rollout(Uuid),
    Settings,
    /// An invitation's secret is in the fragment, which no server or log is sent.
    Join,
    /// A share link's secret is in the fragment too.
    Shared,
    /// The fragment is the path of an item.
    Reference,
    Tutorial,
    Laptop,
    /// Where a student types a class's code, which may be in the fragment.
    Code,
    Classes,
    Class(Uuid, ClassTab),
    /// With the class that it is for.
    NewAssignment(Uuid),
    Assignment(Uuid),
    EditAssignment(Uuid),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClassTab {
    Assignments,
    Students,
    Cards,
    Boards,
}

impl Route {
    pub fn parse(path: &str) -> Self {
        let path = path.trim_end_matches('/');
        let named = path.split('/').find_map(|segment| Some((segment, segment.parse().ok()?)));
        let pattern = named.map_or(path.into(), |(segment, _)| path.replacen(segment, "*", 1));
        match (pattern.as_str(), named.map(|(_, id)| id)) {
            ("", _) => Route::Home,
            ("/account", _) => Route::Account,
            ("/administration", _) => Route::Administration,
            ("/projects/*", Some(id)) => Route::Project(id),
            ("/fleet", _) => Route::Fleet,
            ("/fleet/boards/*", Some(id)) => Route::Board(id),
            ("/fleet/faults/*", Some(id)) => Route::Fault(id),
            ("/releases", _) => Route::Releases,
            ("/rollouts", _) => Route::Rollouts,
            ("/rollouts/new" | "/rollouts/new/*", release) => Route::NewRollout(release),
            ("/rollouts/*", Some(id)) => Route::Rollout(id),
            ("/settings", _) => Route::Settings,
            ("/join", _) => Route::Join,
            ("/shared", _) => Route::Shared,
            ("/reference", _) => Route::Reference,
            ("/tutorial", _) => Route::Tutorial,
            ("/check", _) => Route::Laptop,
            ("/code", _) => Route::Code,
            ("/classes", _) => Route::Classes,
            ("/classes/*", Some(id)) => Route::Class(id, ClassTab::Assignments),
            ("/classes/*/students", Some(id)) => Route::Class(id, ClassTab::Students),
            ("/classes/*/cards", Some(id)) => Route::Class(id, ClassTab::Cards),
            ("/classes/*/boards", Some(id)) => Route::Class(id, ClassTab::Boards),
            ("/classes/*/new-assignment", Some(id)) => Route::NewAssignment(id),
            ("/assignments/*", Some(id)) => Route::Assignment(id),
            ("/assignments/*/edit", Some(id)) => Route::EditAssignment(id),
            _ => Route::Unknown,
        }
    }

    pub fn path(self) -> String {
        match self {
            Route::Home | Route::Unknown => "/".into(),
            Route::Account => "/account".into(),
            Route::Administration => "/administration".into(),
            Route::Project(id) => format!("/projects/{id}"),
            Route::Fleet => "/fleet".into(),
            Route::Board(id) => format!("/fleet/boards/{id}"),
            Route::Fault(id) => format!("/fleet/faults/{id}"),
            Route::Releases => "/releases".into(),
            Route::Rollouts => "/rollouts".into(),
            Route::NewRollout(None) => "/rollouts/new".into(),
            Route::NewRollout(Some(release)) => format!("/rollouts/new/{release}"),
            Route::Rollout(id) => format!("/rollouts/{id}"),
            Route::Settings => "/settings".into(),
            Route::Join => "/join".into(),
            Route::Shared => "/shared".into(),
            Route::Reference => "/reference".into(),
            Route::Tutorial => "/tutorial".into(),
            Route::Laptop => "/check".into(),
            Route::Code => "/code".into(),
            Route::Classes => "/classes".into(),
            Route::Class(id, ClassTab::Assignments) => format!("/classes/{id}"),
            Route::Class(id, ClassTab::Students) => format!("/classes/{id}/students"),
            Route::Class(id, ClassTab::Cards) => format!("/classes/{id}/cards"),
            Route::Class(id, ClassTab::Boards) => format!("/classes/{id}/boards"),
            Route::NewAssignment(class) => format!("/classes/{class}/new-assignment"),
            Route::Assignment(id) => format!("/assignments/{id}"),
            Route::EditAssignment(id) => format!("/assignments/{id}/edit"),
        }
    }

    /// The path in that organisation. A project knows its own, so its address needs none.
    pub fn address(self, organisation: Option<Uuid>) -> String {
        match self {
            Route::Project(_) | Route::Join | Route::Shared | Route::Laptop | Route::Code => {
                self.path()
            }
            _ => within(&self.path(), organisation),
        }
    }

    /// The page of the header that this one is under, which every workspace has.
    pub fn section(self) -> Route {
        match self {
            Route::Fleet | Route::Board(_) | Route::Fault(_) => Route::Fleet,
            Route::Rollouts | Route::NewRollout(_) | Route::Rollout(_) => Route::Rollouts,
            Route::Classes
            | Route::Class(..)
            | Route::NewAssignment(_)
            | Route::Assignment(_)
            | Route::EditAssignment(_)
            | Route::Laptop => Route::Classes,
            Route::Project(_) | Route::Join | Route::Unknown | Route::Shared | Route::Code => {
                Route::Home
            }
            Route::Home
            | Route::Account
            | Route::Administration
            | Route::Releases
            | Route::Settings
            | Route::Reference
            | Route::Tutorial => self,
        }
    }
}

/// A path of the page or the API, in that workspace or else in the caller's own.
pub fn within(path: &str, workspace: Option<Uuid>) -> String {
    let joint = if path.contains('?') { '&' } else { '?' };
    workspace.map_or(path.into(), |id| format!("{path}{joint}workspace={id}"))
}

/// The organisation that an address's query names.
pub fn organisation_in(query: &str) -> Option<Uuid> {
    query.split(['?', '&']).find_map(|pair| pair.strip_prefix("workspace=")?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::Route::*;
    use super::*;

    const ID: Uuid = Uuid::from_u128(7);

    #[test]
    fn every_route_is_found_again_from_its_path_and_nothing_else_is() {
        let plain = [Home, Account, Fleet, Releases, Rollouts, NewRollout(None), Settings, Join];
        let named = [Project(ID), Board(ID), Fault(ID), NewRollout(Some(ID)), Rollout(ID)];
        let open = [Shared, Reference, Tutorial, Laptop, Code];
        let teaching = [Classes, NewAssignment(ID), Assignment(ID), EditAssignment(ID)];
        let tabs = [ClassTab::Assignments, ClassTab::Students, ClassTab::Cards, ClassTab::Boards];
        let tabs = tabs.map(|tab| Class(ID, tab));
        for route in [&plain[..], &named, &open, &teaching, &tabs].concat() {
            assert_eq!(Route::parse(&route.path()), route);
        }
        for path in
            ["/projects/../account", "/fleet/boards", "/classes/*", &format!("/settings/{ID}")]
        {
            assert_eq!(Route::parse(path), Unknown);
        }
    }

    #[test]
    fn an_address_carries_its_organisation() {
        assert_eq!(organisation_in(&Fleet.address(Some(ID))), Some(ID));
        assert_eq!(organisation_in(&within("/audit?before=3", Some(ID))), Some(ID));
        assert_eq!(Fleet.address(None), "/fleet");
        assert_eq!(Project(ID).address(Some(ID)), Project(ID).path());
        assert_eq!(organisation_in("?workspace=nonsense"), None);
    }
}
