use std::path::{Component, Path};

use proptest::prelude::*;
use tussock_project::{Files, FilesError, MAX_FILE_BYTES, MAX_FILES, MAX_TOTAL_BYTES, ProjectPath};

fn path(text: &str) -> ProjectPath {
    text.parse().unwrap()
}

#[test]
fn paths_that_could_leave_the_project_are_refused() {
    let long = "x".repeat(256);
    for bad in ["", "/etc/x", "../x", "a/../../x", "a\\b", "C:x", "a//b", "./a", "a/", "a\0", &long]
    {
        assert!(ProjectPath::new(bad).is_err(), "{bad:?}");
    }
    assert!(ProjectPath::new(".GIT/hooks/pre-commit").is_err());
    for good in ["src/main.rs", "notes/día 1.md", ".gitignore", "a..b"] {
        assert_eq!(path(good).as_str(), good);
    }
}

#[test]
fn a_file_past_a_limit_is_refused_and_changes_nothing() {
    let mut files = Files::default();
    let refusal = files.insert(path("big"), vec![0; MAX_FILE_BYTES + 1]);
    assert_eq!(refusal, Err(FilesError::FileTooLarge(path("big"))));
    for index in 0..MAX_TOTAL_BYTES / MAX_FILE_BYTES {
        files.insert(path(&index.to_string()), vec![0; MAX_FILE_BYTES]).unwrap();
    }
    let full = files.clone();
    assert_eq!(files.insert(path("x"), "x"), Err(FilesError::ProjectTooLarge(path("x"))));
    assert!(files == full);
    files.insert(path("0"), vec![1; MAX_FILE_BYTES]).unwrap();
    files.remove("0").unwrap();
    files.insert(path("x"), "x").unwrap();

    let mut files = Files::from_texts((0..MAX_FILES).map(|index| (index.to_string(), ""))).unwrap();
    assert_eq!(files.insert(path("x"), ""), Err(FilesError::TooManyFiles(path("x"))));
    files.insert(path("0"), "replaced").unwrap();
}

#[test]
fn a_name_cannot_be_both_a_file_and_a_folder() {
    for paths in [["a", "a.rs", "a/b/c"], ["a/b/c", "a.rs", "a"]] {
        let refusal = Files::from_texts(paths.map(|path| (path, "")));
        assert_eq!(refusal, Err(FilesError::FileAndFolder("a".to_owned())));
    }
}

#[test]
fn the_hash_follows_names_and_contents_but_not_order() {
    let hash = |files: &[(&str, &str)]| Files::from_texts(files.iter().copied()).unwrap().hash();
    assert_eq!(hash(&[("a", "1"), ("b", "2")]), hash(&[("b", "2"), ("a", "1")]));
    assert_ne!(hash(&[("a", "1"), ("b", "2")]), hash(&[("a", "2"), ("b", "1")]));
    assert_ne!(hash(&[("a", "bc")]), hash(&[("ab", "c")]));
    assert_ne!(hash(&[("a", "")]), hash(&[]));
}

proptest! {
    #![proptest_config(crate::sampled())]

    #[test]
    fn an_accepted_path_has_only_ordinary_parts(text in r"[a./\\: ]{0,8}") {
        if ProjectPath::new(&text).is_ok() {
            let parts: Vec<_> = Path::new(&text).components().collect();
            prop_assert!(parts.iter().all(|part| matches!(part, Component::Normal(_))));
            prop_assert_eq!(parts.len(), text.split(['/', '\\']).count());
        }
    }
}
