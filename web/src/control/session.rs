//! Who is using the page, and where in it they are.

use gloo_timers::future::TimeoutFuture;
use tussock_api::account::{Account, AccountKind, Credentials};
use tussock_api::administration::Site;
use tussock_api::project::{NewProject, Project};
use tussock_api::workspace::Workspace;
use tussock_api::{ProblemCode, Uuid};
use wasm_bindgen::JsValue;

use super::Store;
use crate::browser::{api, backoff_ms, window};
use crate::state::membership;
use crate::state::route::{Route, organisation_in, within};

#[derive(Clone, PartialEq)]
pub enum Identity {
    /// The server has not said yet.
    Unknown,
    Nobody,
    /// A guest or a named account.
    Known(Account),
}

impl Identity {
    /// Whether it is a student who came in by a card, and so has only their desk.
    pub fn is_card(&self) -> bool {
        matches!(self, Identity::Known(account) if account.kind == AccountKind::Card)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    SignIn,
    SignUp,
}

type Handover = (Option<Account>, Option<Vec<Workspace>>);

pub struct Session {
    pub route: Store<Route>,
    /// The one that the page is in. With none, it is in the user's own workspace.
    pub organisation: Store<Option<Uuid>>,
    pub identity: Store<Identity>,
    /// The user's, once the server has said.
    pub workspaces: Store<Option<Vec<Workspace>>>,
    /// Whether the server has said that it takes no guests and no sign-ups.
    pub is_closed: Store<bool>,
    /// The form that is open over the page.
    pub entry: Store<Option<Entry>>,
    /// It counts the user's changes, so that whatever shows their effect is fetched again at once.
    pub revision: Store<u32>,
    /// Whether the last poll went unanswered, so that what is shown may be old.
    pub is_unreachable: Store<bool>,
    /// Why the user's last command on this page failed.
    pub notice: Store<Option<String>>,
}

impl Session {
    /// It starts from what [`Self::handover`] gave, so that the header need not wait for the server.
    pub fn new(handover: &str) -> Self {
        let (account, workspaces): Handover = serde_json::from_str(handover).unwrap_or_default();
        let session = Session {
            route: Store::new(Route::Unknown),
            organisation: Store::default(),
            identity: Store::new(account.map_or(Identity::Unknown, Identity::Known)),
            workspaces: Store::new(workspaces),
            is_closed: Store::default(),
            entry: Store::default(),
            revision: Store::default(),
            is_unreachable: Store::default(),
            notice: Store::default(),
        };
        session.follow_address();
        session
    }

    pub fn handover(&self) -> String {
        let account = if let Identity::Known(it) = self.identity.get() { Some(it) } else { None };
        let handover: Handover = (account, self.workspaces.get());
        serde_json::to_string(&handover).unwrap_or_default()
    }

    pub fn navigate(&self, route: Route) {
        self.navigate_in(self.organisation.get(), route);
    }

    pub fn navigate_in(&self, organisation: Option<Uuid>, route: Route) {
        let Ok(history) = window().history() else { return };
        let address = route.address(organisation);
        // An invitation's secret does not stay in the browser's history.
        let moved = match self.route.get() {
            Route::Join => history.replace_state_with_url(&JsValue::NULL, "", Some(&address)),
            _ => history.push_state_with_url(&JsValue::NULL, "", Some(&address)),
        };
        if moved.is_ok() {
            self.arrive(organisation, route);
        }
    }

    /// Follows the browser's Back and Forward.
    pub fn follow_address(&self) {
        let location = window().location();
        let route = Route::parse(&location.pathname().unwrap_or_default());
        self.arrive(organisation_in(&location.search().unwrap_or_default()), route);
    }

    fn arrive(&self, organisation: Option<Uuid>, route: Route) {
        self.notice.set(None);
        self.is_unreachable.set(false);
        self.organisation.set(organisation);
        self.route.set(route);
    }

    pub fn refresh(&self) {
        self.revision.update(|revision| *revision = revision.wrapping_add(1));
    }

    /// The workspace that the page is in, if it is known to be one of the user's.
    pub fn workspace(&self) -> Option<Workspace> {
        membership::find(self.workspaces.read().as_ref()?, self.organisation.get()).cloned()
    }

    pub async fn identify_until_answered(&self) {
        for failures in 0.. {
            match api::get("/account").await {
                Ok(account) => return self.identify(Identity::Known(account)),
                Err(problem) if problem.code == ProblemCode::SignedOut => {
                    return self.identify(Identity::Nobody);
                }
                Err(_) => TimeoutFuture::new(backoff_ms(failures)).await,
            }
        }
    }

    /// If it does not answer, a refusal says the same later.
    pub async fn ask_about_sign_up(&self) {
        if let Ok(Site { is_open: false }) = api::get("/site").await {
            self.is_closed.set(true);
        }
    }

    fn identify(&self, identity: Identity) {
        if *self.identity.read() != identity {
            self.workspaces.set(None);
        }
        self.identity.set(identity);
    }

    /// Asks for the user's workspaces, until it knows them or the user is someone else.
    pub async fn list_workspaces(&self) {
        let asker = self.identity.get();
        for failures in 0.. {
            let answer = api::get("/workspaces").await;
            match answer {
                _ if *self.identity.read() != asker => return,
                Ok(all) => return self.workspaces.set(Some(all)),
                Err(_) if self.workspaces.read().is_some() => return,
                Err(problem) if problem.code == ProblemCode::SignedOut => {
                    return self.identify(Identity::Nobody);
                }
                Err(_) => TimeoutFuture::new(backoff_ms(failures)).await,
            }
        }
    }

    /// Goes to an organisation that the user has just made or joined.
    pub async fn enter_organisation(&self, workspace: &Workspace, route: Route) {
        self.list_workspaces().await;
        self.navigate_in(Some(workspace.id), route);
    }

    pub async fn enter(&self, entry: Entry, credentials: &Credentials) -> api::Result<()> {
        let path = match entry {
            Entry::SignIn => "/session",
            Entry::SignUp => "/accounts",
        };
        self.identify(Identity::Known(api::post(path, credentials).await?));
        self.refresh();
        Ok(())
    }

    /// Someone who has an account keeps it.
    pub async fn enter_as_guest(&self) -> api::Result<()> {
        self.identify(Identity::Known(api::post_empty("/guests").await?));
        Ok(())
    }

    pub async fn sign_out(&self) -> api::Result<()> {
        self.forget_account().await?;
        self.navigate_in(None, Route::Home);
        Ok(())
    }

    /// Signs out, and stays on the page.
    pub async fn forget_account(&self) -> api::Result<()> {
        api::delete("/session").await?;
        self.identify(Identity::Nobody);
        Ok(())
    }

    /// Makes a project and opens it. Someone with no account becomes a guest, or else is asked to sign in.
    pub async fn start_project(&self, new: &NewProject) -> api::Result<()> {
        if self.is_closed.get() && *self.identity.read() == Identity::Nobody {
            self.entry.set(Some(Entry::SignIn));
            return Ok(());
        }
        let account = api::post_empty("/guests").await?;
        let project: Project =
            api::post(&within("/projects", self.organisation.get()), new).await?;
        self.identify(Identity::Known(account));
        self.navigate(Route::Project(project.id));
        Ok(())
    }
}
