use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use tussock_project::{Files, FolderError, templates};

#[test]
fn a_folder_reads_back_without_build_output_and_litter() {
    let folder = tempfile::tempdir().unwrap();
    let files = templates::find("recovery").unwrap().files();
    files.write_folder(folder.path()).unwrap();
    let litter = [
        "target/release/x",
        "helper/out/CACHEDIR.TAG",
        ".git/config",
        ".env",
        "tasks/._parser.rs",
        "tasks/parser.rs~",
        "tasks/#parser.rs#",
        "tasks/parser.rs:Zone.Identifier",
        "__MACOSX/x",
        "Thumbs.db",
    ];
    for path in litter.map(|path| folder.path().join(path)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "litter").unwrap();
    }
    UnixListener::bind(folder.path().join("socket")).unwrap();
    assert_eq!(Files::read_folder(folder.path()).unwrap(), files);
}

#[test]
fn links_are_followed_only_inside_the_folder() {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join("project");
    Files::from_texts([("src/main.rs", "code")]).unwrap().write_folder(&folder).unwrap();
    fs::write(outer.path().join("secret"), "secret").unwrap();
    symlink("../secret", folder.join("leak")).unwrap();
    symlink("..", folder.join("up")).unwrap();
    symlink("..", folder.join("src/loop")).unwrap();
    symlink("nowhere", folder.join("broken")).unwrap();
    symlink("src", folder.join("alias")).unwrap();
    let expected = Files::from_texts([("src/main.rs", "code"), ("alias/main.rs", "code")]).unwrap();
    assert_eq!(Files::read_folder(&folder).unwrap(), expected);
}

#[test]
fn a_wrong_folder_or_a_huge_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let missing = Files::read_folder(&folder.path().join("missing")).unwrap_err();
    assert!(missing.to_string().contains("missing: No such file"), "{missing}");
    assert!(matches!(Files::read_folder(folder.path()), Err(FolderError::NotAProject(_))));

    fs::write(folder.path().join("Tussock.toml"), "").unwrap();
    fs::File::create(folder.path().join("film.mp4")).unwrap().set_len(1 << 36).unwrap();
    let huge = Files::read_folder(folder.path()).unwrap_err();
    assert!(huge.to_string().starts_with("film.mp4 is larger than the 2 MiB"), "{huge}");
}
