use std::io::{Cursor, Write};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tussock_archive::{Error, unpack};
use tussock_project::{Files, FilesError};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

const PROJECT: [(&str, &str); 3] =
    [("Tussock.toml", "board"), ("src/main.rs", "main"), ("src/target/größe.rs", "size")];

fn zip(files: impl IntoIterator<Item = (impl ToString, impl AsRef<[u8]>)>) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in files {
        zip.start_file(
            name.to_string(),
            SimpleFileOptions::default().compression_method(CompressionMethod::Deflated),
        )
        .unwrap();
        zip.write_all(contents.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn read(bytes: Vec<u8>) -> Result<Files, Error> {
    unpack(Cursor::new(bytes))
}

#[test]
fn a_path_that_leaves_the_folder_refuses_all_of_it() {
    for path in ["../x", "a/../../x", "..\\x", "/x", "\\x", "C:\\x", "c:x", "target/../../x"] {
        assert!(
            matches!(read(zip(PROJECT.into_iter().chain([(path, "")]))), Err(Error::Escapes(_))),
            "{path}"
        );
    }
}

#[test]
fn a_link_is_left_out() {
    let mut writer = ZipWriter::new_append(Cursor::new(zip(PROJECT))).unwrap();
    writer.add_symlink("src/link.rs", "../../outside", SimpleFileOptions::default()).unwrap();
    assert_eq!(
        read(writer.finish().unwrap().into_inner()).unwrap(),
        Files::from_texts(PROJECT).unwrap()
    );
}

#[test]
fn a_bomb_is_refused_whatever_size_it_declares_and_one_in_build_output_is_never_opened() {
    let zeros = vec![0; 3 << 20];
    let mut bomb = zip([("src/main.rs", &zeros)]);
    assert!(matches!(read(bomb.clone()), Err(Error::Files(FilesError::FileTooLarge(_)))));
    while let Some(at) = bomb.windows(4).position(|word| word == (3_u32 << 20).to_le_bytes()) {
        bomb[at..at + 4].copy_from_slice(&10_u32.to_le_bytes());
    }
    assert!(read(bomb).is_err());
    let many = (0..9).map(|number| (format!("src/{number}.rs"), &zeros[..2 << 20]));
    assert!(matches!(read(zip(many)), Err(Error::Files(FilesError::ProjectTooLarge(_)))));
    assert_eq!(
        read(zip([("src/main.rs", &zeros[..1]), ("target/firmware.elf", &zeros)])).unwrap().len(),
        1
    );
}

#[test]
fn what_is_not_one_project_is_refused_with_the_cause() {
    for (bytes, cause) in [
        (b"Rar!".to_vec(), "not a zip file"),
        (zip([("notes.txt", ""), ("__MACOSX/src/main.rs", "")]), "no project"),
        (zip([("a/Tussock.toml", ""), ("old/b/Tussock.toml", "")]), "such as a and old/b"),
        (
            zip([("src/main.rs", "a"), ("src\\main.rs", "b")]),
            "two different files called src/main.rs",
        ),
    ] {
        let message = read(bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_tools_zip_gives_the_same_tree(
        wrapper in prop::sample::select(vec!["", "./", "blink/", "Downloads/blink (1)/", "src/", "target/"]),
        litter in prop::sample::subsequence(vec![
            ".DS_Store", "src/._main.rs", "src/Thumbs.db", "src/main.rs~", ".git/HEAD", "target/debug/Tussock.toml", "src/", "tasks/",
        ], 0..8),
        [backslashes, decomposes, is_from_a_mac, has_cache]: [bool; 4],
    ) {
        let cache = ["out/CACHEDIR.TAG", "out/deep/a.o"].into_iter().filter(|_| has_cache);
        let inside = PROJECT.into_iter().chain(litter.into_iter().chain(cache).map(|name| (name, "")));
        let mut files = Vec::from_iter(inside.map(|(name, text)| (format!("{wrapper}{name}"), text)));
        files.extend(is_from_a_mac.then(|| (format!("__MACOSX/{wrapper}._Tussock.toml"), "")));
        let spell = |name: &str| name.replace('/', if backslashes { "\\" } else { "/" }).replace('ö', if decomposes { "o\u{308}" } else { "ö" });
        let unpacked = read(zip(files.iter().map(|(name, text)| (spell(name), text))));
        prop_assert_eq!(unpacked.unwrap(), Files::from_texts(PROJECT).unwrap());
    }

    #[test]
    fn a_damaged_zip_never_gives_changed_contents(at: prop::sample::Index, byte: u8) {
        let mut bytes = zip(PROJECT);
        *at.get_mut(&mut bytes) = byte;
        for (_, contents) in read(bytes).unwrap_or_default().iter() {
            prop_assert!(PROJECT.iter().any(|(_, text)| text.as_bytes() == contents));
        }
    }
}
