use tussock_project::{Files, templates};
use tussock_sandbox::Kind;
use tussock_update::host::Bundle;

use crate::fixture::{Built, build_with, builder, program};

/// The cache outlasts the test, so each run needs projects of its own.
fn unique() -> String {
    format!("{:?}", std::time::SystemTime::now())
}

fn packages(built: &Built) -> Vec<&[u8]> {
    Bundle::parse(&built.firmware().elf).unwrap().packages()
}

#[tokio::test]
async fn an_edit_compiles_only_the_tasks_that_it_can_change_and_warnings_are_kept() {
    let builder = builder(Kind::Bubblewrap).await.with_cache().for_project(unique());
    let mut files = Files::from_texts([
        ("tasks/a.rs", program("let unused = 1;")),
        ("tasks/b.c", "#include \"b/value.h\"\nint main(void) { return VALUE; }".to_owned()),
        ("tasks/b/value.h", "#define VALUE 1".to_owned()),
    ])
    .unwrap();
    let first = build_with(&builder, &files).await;
    let again = build_with(&builder, &files).await;
    assert!(again.firmware().elf == first.firmware().elf && again.compiled().is_empty());
    assert_eq!((again.diagnostics.len(), &again.diagnostics), (1, &first.diagnostics));

    files.insert("tasks/b/value.h".parse().unwrap(), "#define VALUE 2").unwrap();
    let edited = build_with(&builder, &files).await;
    assert!(edited.compiled().contains(&"tasks/b.c"));
    assert!(
        packages(&edited)[0] == packages(&first)[0] && packages(&edited)[1] != packages(&first)[1]
    );

    files.insert("tasks/a.rs".parse().unwrap(), program("")).unwrap();
    assert_eq!(build_with(&builder, &files).await.compiled(), ["firmware"]);
}

#[tokio::test]
async fn projects_share_only_what_a_template_has() {
    let builder = builder(Kind::Bubblewrap).await.with_cache();
    let mut files = templates::find("live-update").unwrap().files();
    build_with(&builder.for_project(unique()), &files).await.firmware();
    assert!(build_with(&builder.for_project(unique()), &files).await.compiled().is_empty());

    files.insert("tasks/display.rs".parse().unwrap(), program("")).unwrap();
    for _ in 0..2 {
        assert_eq!(
            build_with(&builder.for_project(unique()), &files).await.compiled(),
            ["live-update"]
        );
    }
}
