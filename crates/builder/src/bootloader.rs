//! The bootloader, which is the same for every project with that board.

use tussock_board_spec::{BOOTLOADER_BYTES, Board};
use tussock_toolchain::CargoSetting;

use crate::cargo_manifest::CARGO_TOML;
use crate::staging::{MAIN, cargo_request};
use crate::steps::Workshop;
use crate::{Builder, Error};

impl Builder {
    /// Its flash. No file of a user's goes into it or its sandbox, so all projects share what is cached.
    pub(crate) async fn bootloader(&self, board: &'static Board) -> Result<Vec<u8>, Error> {
        let unify = toml::Value::from(CargoSetting::in_sandbox().unifying_crate());
        let manifest = format!(
            "[package]\nname = 'bootloader'\nedition = '2024'\n\
             [dependencies]\ntussock-unify.path = {unify}\ntussock-boot = {{ path = '/opt/tussock/os/boot', features = ['{}'] }}\n\
             [profile.release.package.bootloader]\nopt-level = 's'\n",
            board.cargo_feature()
        );
        let files = [
            (CARGO_TOML, manifest.as_str()),
            (MAIN, "#![no_std]\n#![no_main]\nuse tussock_boot as _;\n"),
        ];
        let arguments = ["build", "--release", &format!("--target={}", board.target)];
        let request = cargo_request(
            files.map(|(path, text)| (path.to_owned(), text.into())),
            arguments.map(str::to_owned).into(),
            [],
        );
        let (shared, output) = (
            self.for_project(""),
            format!("{}/{}/release/bootloader", crate::protocol::TARGET, board.target),
        );
        let (elf, said) = Workshop::new(&shared, board).make(&[request], &output).await?;
        let flash = elf
            .and_then(|elf| tussock_image::Image::of_elf(&elf, board).ok())
            .map(|image| image.flash);
        flash.filter(|flash| flash.len() <= BOOTLOADER_BYTES as usize).ok_or_else(|| {
            Error::Service(format!("The bootloader did not compile.\n{}", said.join("\n")))
        })
    }
}
