//! Brings a class into line with a roster, or shows what that would do.

use axum::Json;
use axum::extract::State;
use base64::prelude::{BASE64_STANDARD, Engine};
use tussock_api::class::{
    RosterChange, RosterColumns, RosterPreview, RosterRow, RosterUpload, Student,
};
use tussock_api::limits;
use tussock_roster::{Choice, Student as Listed};
use uuid::Uuid;

use super::students;
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload};
use crate::words::count;
use crate::workspaces::audit;

/// Room for a file that is a little too large, so that the reader can say so in a roster's terms.
const BODY_BYTES: usize = 2 * tussock_roster::MAX_BYTES;

/// Previews a roster, or adds and updates its students
#[utoipa::path(post, path = "/classes/{class}/rosters", request_body = RosterUpload,
    responses((status = 200, body = RosterPreview)))]
pub async fn upload_roster(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(upload): Payload<RosterUpload, BODY_BYTES>,
) -> Result<Json<RosterPreview>> {
    let bytes = BASE64_STANDARD.decode(&upload.base64);
    let bytes =
        bytes.map_err(|_| Error::invalid("`base64` is not Base64. Encode the file's bytes."))?;
    let RosterColumns { name, id: school_id, email } = upload.columns.unwrap_or_default();
    let choice = Choice { name, id: school_id, email };
    let read =
        tokio::task::spawn_blocking(move || tussock_roster::preview(&bytes, &choice)).await?;
    let columns = RosterColumns { name: read.used.name, id: read.used.id, email: read.used.email };
    let mut preview = RosterPreview {
        titles: read.titles,
        columns,
        problem: None,
        rows: Vec::new(),
        absent: Vec::new(),
    };
    let listed = match read.students {
        Ok(listed) if listed.len() > limits::STUDENTS => return Err(students::too_many()),
        Ok(listed) => listed,
        Err(error) if upload.apply => return Err(Error::invalid(error)),
        Err(error) => {
            return Ok(Json(RosterPreview { problem: Some(error.to_string()), ..preview }));
        }
    };

    let (mut tx, class) = super::begin(&app, &caller, id).await?;
    let known =
        Vec::from_iter(students::of_class(&mut *tx, id).await?.into_iter().map(|it| it.student));
    let matches = recognise(&listed, &known);
    let added = matches.iter().filter(|old| old.is_none()).count();
    if known.len() + added > limits::STUDENTS {
        return Err(students::too_many());
    }
    let is_absent = |(index, _): &(usize, &Student)| !matches.contains(&Some(*index));
    preview.absent =
        known.iter().enumerate().filter(is_absent).map(|(_, it)| it.name.clone()).collect();
    for (new, old) in listed.iter().zip(&matches) {
        let old = old.map(|index| &known[index]);
        let row = merge(new, old);
        match old {
            _ if !upload.apply => {}
            None => drop(students::add(&mut tx, id, new).await?),
            Some(old) if row.change == RosterChange::Updated => {
                students::rename(&mut tx, old.id, &row.name).await?;
                sqlx::query!(
                    "update students set school_id = $2, email = $3 where id = $1",
                    old.id,
                    row.school_id,
                    row.email
                )
                .execute(&mut *tx)
                .await?;
                // Whoever came in by a wrong address must not stay.
                let [before, after] =
                    [&old.email, &row.email].map(|it| it.as_ref().map(|it| it.to_lowercase()));
                if old.account.is_some() && before.is_some() && before != after {
                    students::unlink(&mut tx, old.id).await?;
                }
            }
            Some(_) => {}
        }
        preview.rows.push(row);
    }
    if upload.apply {
        let detail = format!("{}, {added} new", count(listed.len(), "student"));
        audit::record(&mut *tx, &caller, "class.roster", &class.name, &detail).await?;
    }
    tx.commit().await?;
    Ok(Json(preview))
}

/// What the file lacks is kept, an ID's leading zeros too.
fn merge(new: &Listed, old: Option<&Student>) -> RosterRow {
    let is_nameless = [&new.id, &new.email].iter().any(|it| it.as_ref() == Some(&new.name));
    let name = old.filter(|_| is_nameless).map_or(&new.name, |old| &old.name).clone();
    let has_more_zeros = |old: &String| {
        let front = new.id.as_ref().map(|new| old.strip_suffix(new.as_str()));
        front.is_none_or(|front| front.is_some_and(|it| it.bytes().all(|digit| digit == b'0')))
    };
    let school_id = old.and_then(|old| old.school_id.clone()).filter(has_more_zeros);
    let school_id = school_id.or_else(|| new.id.clone());
    let email = new.email.clone().or_else(|| old?.email.clone());
    let change = match old {
        None => RosterChange::Added,
        Some(old) if (&old.name, &old.school_id, &old.email) == (&name, &school_id, &email) => {
            RosterChange::Unchanged
        }
        Some(_) => RosterChange::Updated,
    };
    let was = old.map(|old| old.name.clone()).filter(|old| *old != name);
    RosterRow { name, school_id, email, change, was }
}

/// The ID, the address and the name, as they are compared. A spreadsheet drops an ID's leading zeros.
type Keys = [Option<String>; 3];

fn keys(id: &Option<String>, email: &Option<String>, name: &str) -> Keys {
    let id = id.as_ref().map(|id| id.trim_start_matches('0').to_lowercase());
    [id, email.as_ref().map(|email| email.to_lowercase()), Some(name.to_lowercase())]
}

/// Siblings may share an address, and differ in their first name. A row without a name has its address as one.
fn may_be_namesakes(new: &Keys, old: &Keys) -> bool {
    let given = |[_, email, name]: &Keys| {
        Some(name.as_ref().filter(|_| name != email)?.split(' ').next()?.to_owned())
    };
    given(new).zip(given(old)).is_none_or(|(new, old)| new == old)
}

/// For each row, the index of the student that it is. Two who differ in a stronger key are never the same.
fn recognise(listed: &[Listed], known: &[Student]) -> Vec<Option<usize>> {
    let new = Vec::from_iter(listed.iter().map(|it| keys(&it.id, &it.email, &it.name)));
    let mut old =
        Vec::from_iter(known.iter().map(|it| Some(keys(&it.school_id, &it.email, &it.name))));
    let mut matches = vec![None; new.len()];
    // Those who agree in everything go first, since siblings may share an address and two students a name.
    for key in [None, Some(0), Some(1), Some(2)] {
        let is_same = |new: &Keys, old: &Keys| match key {
            None => new == old,
            Some(key) => {
                let differs = |(new, old): (&Option<String>, &Option<String>)| {
                    new.is_some() && old.is_some() && new != old
                };
                new[key].is_some()
                    && new[key] == old[key]
                    && (key != 1 || may_be_namesakes(new, old))
                    && !new.iter().zip(old).take(key).any(differs)
            }
        };
        for (new, found) in new.iter().zip(&mut matches).filter(|(_, found)| found.is_none()) {
            *found = old.iter().position(|old| old.as_ref().is_some_and(|old| is_same(new, old)));
            if let Some(index) = *found {
                old[index] = None;
            }
        }
    }
    matches
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is `name/id/address`.
    fn matches(listed: &[&str], known: &[&str]) -> Vec<Option<usize>> {
        let read = |text: &&str| {
            let part =
                |index| text.split('/').nth(index).filter(|it| !it.is_empty()).map(str::to_owned);
            Listed { name: part(0).unwrap(), id: part(1), email: part(2) }
        };
        let known = known.iter().map(read).map(|Listed { name, id, email }| Student {
            id: Uuid::nil(),
            name,
            school_id: id,
            email,
            seat: None,
            account: None,
            last_seen_ms: None,
            help: None,
        });
        recognise(&Vec::from_iter(listed.iter().map(read)), &Vec::from_iter(known))
    }

    #[test]
    fn a_student_is_known_by_the_strongest_key_that_both_have() {
        assert_eq!(
            matches(&["Ann Roe/7", "Bo//B@x", "cy"], &["Cy/9", "Bo Li/8/b@x", "Ann/007"]),
            [Some(2), Some(1), Some(0)]
        );
        assert_eq!(
            matches(&["Sam/2", "Sam/1", "Sam/3"], &["Sam/1", "Sam"]),
            [Some(1), Some(0), None]
        );
        assert_eq!(matches(&["Ed//mum@x", "Di//mum@x"], &["Di//mum@x"]), [None, Some(0)]);
        assert_eq!(
            matches(&["Ed Roe//mum@x", "a@x//a@x"], &["Di Roe//mum@x", "Al//a@x"]),
            [None, Some(1)]
        );
        assert_eq!(matches(&["Sam//b@x"], &["Sam//a@x"]), [None]);
    }
}
