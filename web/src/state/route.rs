//! The page's addresses.

use tussock_api::Uuid;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Home,
    Account,
    Project(Uuid),
    Unknown,
}

impl Route {
    pub fn parse(path: &str) -> Self {
        match path.trim_end_matches('/') {
            "" => Route::Home,
            "/account" => Route::Account,
            path => {
                let id = path.strip_prefix("/projects/").and_then(|id| id.parse().ok());
                id.map_or(Route::Unknown, Route::Project)
            }
        }
    }

    pub fn path(self) -> String {
        match self {
            Route::Home | Route::Unknown => "/".into(),
            Route::Account => "/account".into(),
            Route::Project(id) => format!("/projects/{id}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_route_is_found_again_from_its_path_and_nothing_else_is() {
        for route in [Route::Home, Route::Account, Route::Project(Uuid::from_u128(7))] {
            assert_eq!(Route::parse(&route.path()), route);
        }
        assert_eq!(Route::parse("/projects/../account"), Route::Unknown);
    }
}
