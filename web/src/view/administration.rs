//! The page of the service's administrators: its accounts, their passwords and their quotas.

use gloo_net::http::Method;
use tussock_api::account::AccountKind;
use tussock_api::administration::{
    AccountPage, IssuedPassword, ManagedAccount, NewAccount, Quotas, Rights,
};
use yew::prelude::*;

use super::header::{Header, Sections};
use super::widgets::{
    Choice, Field, Fields, FormButton, Pager, Placeholder, SELDOM_MS, attempt, loading, moment,
    secret, section, slot, table, typed, use_poll, use_title,
};
use super::{IdProps, use_identity};
use crate::browser::api;
use crate::control::{Handle, Identity, Store, Trouble, use_store};
use crate::state::fleet::listing::{Page, escape};
use crate::state::format;

const ACCOUNTS: &str = "/administration/accounts";

type Issued = Handle<Store<Option<IssuedPassword>>>;

#[component]
pub fn AdministrationPage() -> Html {
    use_title("Administration".into());
    let content = match use_identity() {
        Identity::Unknown => loading("your account"),
        Identity::Known(account) if account.is_administrator => html! {
            <><h1>{"Administration"}</h1><Accounts id={account.id} /></>
        },
        _ => html! {
            <Placeholder title="This page is for the service's administrators" detail="Sign in as one to manage accounts." />
        },
    };
    html! { <><Header><Sections /></Header><main class="page">{content}</main></> }
}

/// The ID is the administrator's own.
#[component]
fn Accounts(&IdProps { id }: &IdProps) -> Html {
    let (view, issued) = (use_store(<(String, Page)>::default), use_store(|| None));
    let (search, page) = view.get();
    let list = use_poll::<AccountPage>(
        format!("{ACCOUNTS}?{}&search={}", page.query(), escape(&search)),
        SELDOM_MS,
    );
    let made: Issued = issued.clone();
    let create = attempt(async move |fields| {
        made.set(Some(api::post(ACCOUNTS, &NewAccount { name: fields.get("name") }).await?));
        Ok(())
    });
    let oninput = view.callback(|view, event: InputEvent| view.set((typed(&event), Page(0))));
    let tools = html! {
        <>
            <input type="search" placeholder="Name" aria-label="Search the accounts" value={search} {oninput} />
            <FormButton label="New account" title="New account" action="Create" on_submit={create}>
                <Field name="name" label="Name or e-mail address" hint="You get a password to pass on." />
            </FormButton>
        </>
    };
    let rows = list.view("the accounts", |AccountPage { accounts, quotas, .. }| {
        match accounts.is_empty() {
            true => {
                html! { <Placeholder title="No account matches" detail="Try another search." /> }
            }
            false => table(
                &["Name", "Signs in with", "Storage", "Last seen", "Actions"],
                accounts.iter().map(|account| row(account, *quotas, account.id == id, &issued)),
            ),
        }
    });
    let password = issued.get().map(|IssuedPassword { name, password, .. }| {
        secret(
            format!("Give this password to {name}, who can change it. It is not shown again."),
            &password,
        )
    });
    let total = list.value().map_or(0, |page| page.total);
    let on_turn = view.callback(|view, page| view.update(|view| view.1 = page));
    let pager = html! { <Pager {page} {total} noun="account" {on_turn} /> };
    section("Accounts", tools, html! { <>{slot(password)}<div class="card">{rows}</div>{pager}</> })
}

fn row(account: &ManagedAccount, quotas: Quotas, is_own: bool, issued: &Issued) -> Html {
    let ManagedAccount { id, kind, rights, .. } = *account;
    let name = account.name.clone().unwrap_or_else(|| format!("Guest {:08x}", id.as_fields().0));
    let change = attempt(async move |fields| {
        let rights = Rights {
            is_administrator: is_own || fields.get("standing") == "administrator",
            is_disabled: fields.get("standing") == "disabled",
            storage_mib: quota(&fields, "storage")?,
            builds_per_day: quota(&fields, "builds")?,
        };
        Ok(api::send(Method::PUT, &format!("{ACCOUNTS}/{id}"), &rights).await?)
    });
    let issued = issued.clone();
    let reset = attempt(async move |_| {
        issued.set(Some(api::post_empty(&format!("{ACCOUNTS}/{id}/password")).await?));
        Ok(())
    });
    let standings =
        [("user", "User"), ("administrator", "Administrator"), ("disabled", "Disabled")];
    let (standing, title) =
        standings[if rights.is_disabled { 2 } else { rights.is_administrator.into() }];
    let options =
        Vec::from_iter(standings.map(|(value, title)| (value.to_owned(), title.to_owned())));
    let means = match kind {
        AccountKind::Guest => "Its browser",
        AccountKind::Password => "A password",
        AccountKind::Card => "A class's card",
        AccountKind::School => "The school",
    };
    let allowed = u64::from(rights.storage_mib.unwrap_or(quotas.storage_mib)) << 20;
    let own = |quota: Option<u32>| quota.map(|it| it.to_string()).unwrap_or_default();
    let hint = |usual| format!("Empty for the service's {usual}.");
    html! {
        <tr key={id.to_string()}>
            <td class="is-rest">{&name}<small>{(standing != "user").then_some(title)}</small></td>
            <td class="is-tight">{means}</td>
            <td class="is-tight">{format!("{} of {}", format::bytes(account.stored_bytes), format::bytes(allowed))}</td>
            <td class="is-tight">
                if account.last_seen_ms.is_some() { {moment(account.last_seen_ms)} } else { {"signed out"} }
            </td>
            <td class="is-tight">
                <FormButton label="Change" subject={name.clone()} class="is-small" title={name.clone()} action="Change" on_submit={change}>
                    if !is_own {
                        <Choice name="standing" label="Standing" {options} value={standing.to_owned()} />
                        <p class="note">{"A disabled account keeps its work, but is signed out and cannot sign in."}</p>
                    }
                    <Field name="storage" label="Storage in MiB" initial={own(rights.storage_mib)} hint={hint(quotas.storage_mib)} required=false />
                    <Field name="builds" label="Builds a day" initial={own(rights.builds_per_day)} hint={hint(quotas.builds_per_day)} required=false />
                </FormButton>
                {" "}
                if kind == AccountKind::Password && !is_own {
                    <FormButton label="Reset password" subject={format!("of {name}")} class="is-small" title="Reset password"
                        action="Reset" destructive=true on_submit={reset}>
                        <p>{format!("{name} is signed out everywhere and loses every API token. You get a new password to pass on.")}</p>
                    </FormButton>
                }
            </td>
        </tr>
    }
}

fn quota(fields: &Fields, name: &str) -> Result<Option<u32>, Trouble> {
    let text = Some(fields.get(name)).filter(|text| !text.trim().is_empty());
    let quota = text.map(|text| text.trim().parse()).transpose();
    quota.map_err(|_| Trouble("Give each quota as a whole number, or leave it empty.".into()))
}
