use tussock_project::{Manifest, templates};

#[test]
fn every_folder_in_templates_is_a_valid_template() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../templates"));
    let folders = folder.unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir());
    let names: Vec<String> =
        folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    assert_eq!(names.len(), templates::all().len());
    for name in names {
        let template = templates::find(&name).unwrap();
        let files = template.files();
        assert!(files.get(&template.open).is_some(), "{name}");
        let board = Manifest::read(&files).unwrap().board;
        assert_eq!(template.instantiate(&name, board), files);
    }
}

#[test]
fn any_name_becomes_one_that_cargo_accepts() {
    let board = tussock_project::find_board("virtual-m4").unwrap();
    let cases = [
        ("My \"first\" robot!", "my-first-robot"),
        ("2026", "project-2026"),
        ("build", "project-build"),
        ("机器人", "project"),
    ];
    for (name, expected) in cases {
        let files = templates::find("empty").unwrap().instantiate(name, board);
        let manifest: toml::Table = toml::from_slice(files.get("Cargo.toml").unwrap()).unwrap();
        assert_eq!(manifest["package"]["name"].as_str(), Some(expected));
    }
}

#[test]
fn an_unknown_template_gets_a_suggestion() {
    let message = templates::find("blinky").unwrap_err().to_string();
    assert!(message.contains("Did you mean `blink`? The templates are: recovery,"), "{message}");
}
