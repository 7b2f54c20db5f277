//! Choosing one of the workspace's projects, in a form that then builds it.

use tussock_api::Uuid;
use tussock_api::project::{NewProject, Project, ProjectSummary};
use tussock_api::workspace::Workspace;
use yew::prelude::*;

use super::frame::use_workspace;
use super::widgets::{Choice, Fields, use_load};
use crate::browser::api;
use crate::control::{Trouble, build_project};
use crate::state::membership::Membership;

/// The template that a fleet can be started from.
const TEMPLATE: &str = "fleet-sensor";

#[derive(PartialEq, Properties)]
pub struct ProjectChoiceProps {
    #[prop_or_default]
    pub offers_template: bool,
}

/// The project that was changed last comes first.
#[component]
pub fn ProjectChoice(props: &ProjectChoiceProps) -> Html {
    let path = use_workspace().path("/projects");
    let projects = use_load((), async move || api::get::<Vec<ProjectSummary>>(&path).await);
    if let Some(Err(_)) = projects.answer.as_deref() {
        return projects.view("the projects", |_| html! {});
    }
    let mut options = Vec::new();
    if let Some(projects) = projects.value() {
        options.extend(projects.iter().map(|it| (it.id.to_string(), it.name.clone())));
        if props.offers_template {
            options.push((TEMPLATE.into(), "The Fleet sensor template".into()));
        }
    }
    html! { <Choice name="project" label="Project" {options} /> }
}

/// Builds what a form's [`ProjectChoice`] names.
pub async fn build_chosen(workspace: &Workspace, fields: &Fields) -> Result<Uuid, Trouble> {
    let project = match fields.get("project").as_str() {
        TEMPLATE => from_template(workspace).await?,
        id => id
            .parse()
            .map_err(|_| "Choose a project. If there is none, make one first.".to_owned())?,
    };
    build_project(project, || fields.is_open()).await
}

/// One that is still as the template made it will do, so that trying again leaves no copies behind.
async fn from_template(workspace: &Workspace) -> api::Result<Uuid> {
    let path = workspace.path("/projects");
    let all: Vec<ProjectSummary> = api::get(&path).await?;
    let is_fresh =
        |it: &&ProjectSummary| it.version == 1 && it.template.as_deref() == Some(TEMPLATE);
    if let Some(project) = all.iter().find(is_fresh) {
        return Ok(project.id);
    }
    let new = NewProject { template: Some(TEMPLATE.into()), ..NewProject::default() };
    Ok(api::post::<Project>(&path, &new).await?.id)
}
