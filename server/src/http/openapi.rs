//! The API's description. Handlers give their own bodies; what they all share is added here.

use axum::http::{Method, header};
use axum::routing::get;
use axum::{Router, body::Bytes};
use tussock_api::board::BoardUpdate;
use tussock_api::telemetry::Alert;
use tussock_api::workspace::Role;
use tussock_api::{BASE, Problem};
use utoipa::OpenApi;
use utoipa::openapi::path::{Operation, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{
    ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityRequirement, SecurityScheme,
};
use utoipa::openapi::{Content, Ref, Required, ResponseBuilder, Server};
use utoipa::{PartialSchema, openapi};

use super::Routes;
use crate::accounts::Audience;
use crate::app::App;
use crate::words::word;

#[derive(OpenApi)]
#[openapi(info(title = "Tussock"), components(schemas(Problem, BoardUpdate, Alert)))]
struct Description;

/// Completes the description of each of `routes`.
pub fn mark(mut routes: Routes, audience: Audience) -> Routes {
    for (path, item) in &mut routes.get_openapi_mut().paths.paths {
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        item.parameters = Some(names.map(path_parameter).collect());
        for (method, operation) in [
            (Method::GET, &mut item.get),
            (Method::POST, &mut item.post),
            (Method::PUT, &mut item.put),
            (Method::PATCH, &mut item.patch),
            (Method::DELETE, &mut item.delete),
        ] {
            let (Some(operation), role) = (operation, audience.role(&method)) else { continue };
            complete(operation, audience, role);
            if role.is_some() && !path.contains('{') {
                operation.parameters.get_or_insert_default().push(workspace_parameter());
            }
        }
    }
    routes
}

fn workspace_parameter() -> Parameter {
    let parameter = ParameterBuilder::new().name("workspace").parameter_in(ParameterIn::Query);
    let about = "Where it acts. By default a scoped token's workspace, or else the caller's own.";
    parameter
        .required(Required::False)
        .description(Some(about))
        .schema(Some(String::schema()))
        .build()
}

fn path_parameter(name: &str) -> Parameter {
    let schema = if name == "version" { u32::schema() } else { String::schema() };
    let parameter = ParameterBuilder::new().name(name).parameter_in(ParameterIn::Path);
    parameter.required(Required::True).schema(Some(schema)).build()
}

fn complete(operation: &mut Operation, audience: Audience, role: Option<Role>) {
    let schemes: &[&str] = match audience {
        Audience::Anyone => &[],
        Audience::Runners => &["runner"],
        Audience::Administrators => &["administrator"],
        _ => &["session", "token"],
    };
    let requirement = |scheme: &&str| SecurityRequirement::new(*scheme, role.map(word));
    operation.security = Some(schemes.iter().map(requirement).collect());
    operation.tags = None;
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let refusal =
        ResponseBuilder::new().description("A refusal").content("application/json", problem);
    operation.responses.responses.insert("default".into(), refusal.into());
}

/// Adds the route `/openapi.json`, which describes the others.
pub fn serve(routes: Routes, cookie_name: &str) -> Router<App> {
    let (router, paths) = routes.split_for_parts();
    let mut description: openapi::OpenApi = Description::openapi().merge_from(paths);
    description.servers = Some(vec![Server::new(BASE)]);
    let bearer = || SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    let cookie = || SecurityScheme::ApiKey(ApiKey::Cookie(ApiKeyValue::new(cookie_name)));
    let schemes = [
        ("session", cookie()),
        ("administrator", cookie()),
        ("token", bearer()),
        ("runner", bearer()),
    ];
    description.components.get_or_insert_default().add_security_schemes_from_iter(schemes);

    let json = Bytes::from(description.to_json().expect("the description is plain data"));
    let answer = ([(header::CONTENT_TYPE, "application/json")], json);
    router.route("/openapi.json", get(|| async { answer }))
}
