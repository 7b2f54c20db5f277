//! Rosters, cards and join codes, and the end of a class.

use reqwest::Method;
use serde_json::json;
use tussock_api::ProblemCode::{
    Invalid, NameTaken, NotFound, Quota, SignedOut, Throttled, WrongPassword, WrongState,
};
use tussock_api::account::Account;
use tussock_api::assignment::Enrolment;
use tussock_api::class::RosterChange::{Added, Unchanged, Updated};
use tussock_api::class::{Admission, Card, Cards, RosterPreview, Student};
use tussock_api::limits::STUDENTS;
use tussock_api::project::{Project, ProjectSummary};
use tussock_api::workspace::Workspace;

use crate::support::{Classroom, Service};

#[tokio::test]
async fn a_roster_is_previewed_and_a_second_one_adds_only_the_late_joiner() {
    let service = Service::start().await;
    let first = "Name,ID,Email\nAda Okafor,007,ada@school.test\nBen Ito,008,\nCy Dahl,009,\n";
    let room = Classroom::open(&service, &service.user("rao").await, first).await;
    let listed =
        async || room.teacher.get(&format!("{}/students", room.class)).await.json::<Vec<Student>>();
    let before = listed().await;

    // A spreadsheet has dropped the zeros of one ID.
    let second = "Form 7B\r\n\r\nNAME;id\r\nBenjamin Ito;008\r\nAda Okafor;7\r\nZoë Late;010\r\n";
    let utf16 =
        Vec::from_iter(format!("\u{feff}{second}").encode_utf16().flat_map(u16::to_le_bytes));
    let preview: RosterPreview = room.upload(&utf16, json!({})).await.json();
    assert_eq!(
        Vec::from_iter(preview.rows.iter().map(|row| row.change)),
        [Updated, Unchanged, Added]
    );
    assert_eq!(
        (preview.rows[0].was.as_deref(), &preview.absent[..]),
        (Some("Ben Ito"), &["Cy Dahl".to_owned()][..])
    );
    assert_eq!(listed().await, before);
    assert_eq!(
        room.upload(second.as_bytes(), json!({ "apply": true })).await.json::<RosterPreview>(),
        preview
    );
    let after = listed().await;
    assert_eq!(
        Vec::from_iter(after.iter().map(|it| &it.name)),
        ["Ada Okafor", "Benjamin Ito", "Cy Dahl", "Zoë Late"]
    );
    assert_eq!(after[0], before[0]);
    assert_eq!(
        room.students[1].client.get("/account").await.json::<Account>().name.unwrap(),
        "Benjamin Ito"
    );

    // Columns that cannot be found are offered, and nothing is applied until they are chosen.
    let wrong = json!({ "columns": { "name": ["Pupil"] } });
    let unread: RosterPreview = room.upload(first.as_bytes(), wrong).await.json();
    assert!(unread.problem.unwrap().contains("Pupil") && unread.titles == ["Name", "ID", "Email"]);
    room.upload(b"PK\x03\x04", json!({ "apply": true })).await.refused(Invalid);
    let crowd = String::from_iter((3..STUDENTS).map(|number| format!("Kim Lee,x{number}\n")));
    room.upload(format!("Name,ID\n{crowd}").as_bytes(), json!({ "apply": true }))
        .await
        .refused(Quota);
    assert_eq!(listed().await, after);
    service.stop().await;
}

#[tokio::test]
async fn a_card_signs_in_until_it_is_renewed_and_a_join_code_until_the_class_is_closed() {
    let service = Service::start().await;
    let room = Classroom::open(&service, &service.user("rao").await, "Ada Okafor\n").await;
    let (ada, enter) = (&room.students[0], "/class-sessions");
    let guest = service.guest().await;
    let scribble = guest.new_project().await;
    let typed = ada.card.code.to_lowercase().replace('-', " ").replace('0', "o").replace('1', "l");
    assert_eq!(
        guest.enter(enter, json!({ "code": typed })).await.reopen(&scribble).await.files,
        scribble.files
    );
    for (route, name) in [("/classes", "mine"), ("/workspaces", "mine"), ("/tokens", "for ever")] {
        ada.client.post(route, json!({ "name": name })).await.refused(WrongState);
    }

    let renewed: Card =
        room.teacher.command(&format!("/students/{}/card", ada.card.student)).await.json();
    ada.client.get("/account").await.refused(SignedOut);
    service.anonymous().post(enter, json!({ "code": ada.card.code })).await.refused(WrongPassword);
    service.anonymous().enter(enter, json!({ "code": renewed.code })).await.reopen(&scribble).await;

    let joining = format!("{}/join-code", room.class);
    let code = room.teacher.command(&joining).await.json::<Cards>().join_code.unwrap();
    let asked: Admission = service.anonymous().post(enter, json!({ "code": code })).await.json();
    assert_eq!(asked, Admission::NeedsName { class: "7B".into() });
    service
        .anonymous()
        .post(enter, json!({ "code": code, "name": "ada okafor" }))
        .await
        .refused(NameTaken);
    let joined: Admission =
        service.anonymous().post(enter, json!({ "code": code, "name": "Ben" })).await.json();
    let new_code = Some(room.cards().await.cards[1].code.clone());
    assert_eq!(joined, Admission::Admitted { class: "7B".into(), new_code });

    // Someone with an account joins as themselves, once, and their card leads to the desk alone.
    let cy = service.user("cy").await;
    let private = cy.new_project().await;
    for _ in 0..2 {
        cy.post(enter, json!({ "code": code, "name": "Cy" })).await.ok();
    }
    let [enrolment] = cy.get("/enrolments").await.json::<[Enrolment; 1]>();
    let [_, desk] = cy.get("/workspaces").await.json::<[Workspace; 2]>();
    assert_eq!((desk.id, desk.name.as_deref()), (enrolment.workspace, Some("7B")));
    let by_card =
        service.anonymous().enter(enter, json!({ "code": room.cards().await.cards[2].code })).await;
    for client in [&by_card, &room.teacher] {
        client.get(&format!("/projects/{}", private.id)).await.refused(NotFound);
    }
    let listed: Vec<Student> = room.teacher.get(&format!("{}/students", room.class)).await.json();
    assert_eq!((listed[2].account.as_deref(), enrolment.teacher.as_str()), (Some("cy"), "rao"));
    room.teacher.command(&format!("/students/{}/card", enrolment.id)).await.ok();
    cy.in_workspace(Some(desk.id)).get("/projects").await.refused(NotFound);

    // Somebody tries codes without end. A card still works, and only for the day.
    service
        .sql("update throttles set attempts = 1000000, resets_at = now() + interval '1 hour'")
        .await;
    service.anonymous().post(enter, json!({ "code": "0000-0000" })).await.refused(Throttled);
    let entered = service.anonymous().post(enter, json!({ "code": renewed.code })).await;
    assert!(!entered.ok().headers["set-cookie"].to_str().unwrap().contains("Max-Age"));
    service.sql("delete from throttles; update credentials set expires_at = expires_at - interval '1 day'").await;
    guest.with_cookie_of(&entered).get("/account").await.refused(SignedOut);
    room.teacher.delete(&joining).await.ok();
    service
        .anonymous()
        .post(enter, json!({ "code": code, "name": "Di" }))
        .await
        .refused(WrongPassword);
    service.stop().await;
}

#[tokio::test]
async fn deleting_a_class_leaves_nothing_of_its_students() {
    let service = Service::start().await;
    let room = Classroom::open(
        &service,
        &service.user("rao").await,
        "Name,ID\nAda Zzyzx,1\nBen Zzyzx,2\n",
    )
    .await;
    let (teacher, ada, work) = (&room.teacher, &room.students[0], room.work(0).await);
    ada.client.save(&work, 1, "// zzyzx was here").await.ok();
    ada.client.build(&work, true).await;
    let help = format!("/enrolments/{}/help", ada.card.student);
    ada.client.send(Method::PUT, &help, json!({ "text": "zzyzx" })).await.ok();
    let copies = format!("/students/{}/fix-copies", ada.card.student);
    let copy: Project = teacher.post(&copies, json!({ "project": work.id })).await.json();
    teacher.delete(&format!("/projects/{}", copy.id)).await.ok();
    teacher.command(&format!("{}/collections", room.task)).await.ok();

    let traces = async || {
        let mut found = Vec::new();
        for table in service
            .sql("select tablename::text from pg_tables where schemaname = 'public' order by 1")
            .await
        {
            let table: String = sqlx::Row::get(&table, 0);
            let rows = format!(
                "select from {table} as row where row::text ~* 'zzyzx|{}'",
                hex::encode("zzyzx")
            );
            found.extend((!service.sql(&rows).await.is_empty()).then_some(table));
        }
        found
    };
    assert_eq!(traces().await, ["accounts", "files", "fix_copies", "students"]);
    teacher.delete(&room.class).await.ok();
    assert_eq!(traces().await, [""; 0]);
    ada.client.get("/account").await.refused(SignedOut);
    assert_eq!(service.sql("select from workspaces").await.len(), 1);
    assert_eq!(teacher.get("/projects").await.json::<Vec<ProjectSummary>>().len(), 1);
    service.stop().await;
}
