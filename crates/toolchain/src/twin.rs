//! Renode, with the program that makes it a real board's twin.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use tussock_sandbox::install_libraries;

use crate::assemble::run;
use crate::base::{names, remove_shared};
use crate::key::Key;
use crate::{Inputs, Store, tree};

const TWIN: &str = "opt/tussock/twin";
const RENODE: &str = "libexec/renode-cli";
const RUNTIME: &str = "shared/Microsoft.NETCore.App";
/// The libraries of Renode's that the program names.
const REFERENCES: [&str; 4] = ["Infrastructure", "Migrant", "ELFSharp", "AntShell"];
const SETTINGS: &str = r#"{"runtimeOptions": {"rollForward": "Major", "framework": {"name": "Microsoft.NETCore.App", "version": "9.0.0"},
"configProperties": {"System.Globalization.Invariant": true, "System.GC.Concurrent": false, "System.Runtime.TieredPGO": false}}}"#;

/// The runtime and Renode are a layer apart from the program, which changes more often.
pub(crate) fn layers(store: &Store, inputs: &Inputs, rust: &str) -> Result<[String; 2]> {
    let (dotnet, renode) = (inputs.environment.join("lib/dotnet"), inputs.environment.join(RENODE));
    let packages = names(&inputs.environment.join("conda-meta"))?.into_iter();
    let key = Key::new("renode")
        .bytes(rust)
        .all(packages.filter(|name| name.starts_with("renode") || name.starts_with("dotnet")));
    let base = store.layer(key, "Copying Renode into the toolchain", |root| {
        let own = root.join(TWIN);
        tree::copy(&dotnet.join("dotnet"), &own.join("dotnet"))?;
        for folder in ["host", RUNTIME] {
            for file in tree::sources(&dotnet.join(folder))? {
                tree::copy(&dotnet.join(folder).join(&file), &own.join(folder).join(&file))?;
            }
        }
        // It is given no script to compile.
        for name in names(&renode)?
            .iter()
            .filter(|name| name.ends_with(".dll") && !name.starts_with("Microsoft.CodeAnalysis"))
        {
            tree::copy(&renode.join(name), &own.join(name))?;
        }
        tree::copy(
            &renode.join("runtimes/linux-x64/native/libMono.Unix.so"),
            &own.join("libMono.Unix.so"),
        )?;
        install_libraries(root, &only_folder(&dotnet.join(RUNTIME))?.join("libcoreclr.so"))?;
        remove_shared(store, root, rust)
    })?;

    let sources = inputs.sources.join("toolchain-images/twin");
    let program = store.layer(
        Key::new("twin").bytes(&base).bytes(rust).bytes(SETTINGS).sources(&sources)?,
        "Compiling the twins",
        |root| {
            fs::create_dir_all(root.join(TWIN))?;
            fs::write(root.join(TWIN).join("Twin.runtimeconfig.json"), SETTINGS)?;
            // .NET's hashes are OpenSSL's.
            for name in ["libssl.so.3", "libcrypto.so.3"] {
                fs::copy(inputs.environment.join("lib").join(name), root.join(TWIN).join(name))?;
            }
            let framework = only_folder(
                &only_folder(&dotnet.join("packs/Microsoft.NETCore.App.Ref"))?.join("ref"),
            )?;
            let framework = names(&framework)?
                .into_iter()
                .filter(|name| name.ends_with(".dll"))
                .map(|name| framework.join(name));
            let references =
                framework.chain(REFERENCES.map(|name| renode.join(format!("{name}.dll"))));
            run(Command::new(dotnet.join("dotnet"))
                .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
                .arg(only_folder(&dotnet.join("sdk"))?.join("Roslyn/bincore/csc.dll"))
                // The two warnings are that Renode was compiled for an older runtime.
                .args([
                    "-nologo",
                    "-deterministic",
                    "-optimize",
                    "-unsafe",
                    "-nullable:enable",
                    "-warnaserror",
                    "-nowarn:1701,1702",
                ])
                .args(references.map(|path| format!("-reference:\"{}\"", path.display())))
                .arg(format!("-out:\"{}\"", root.join(TWIN).join("Twin.dll").display()))
                .args(names(&sources)?)
                .current_dir(&sources))
        },
    )?;
    Ok([base, program])
}

/// Such a folder is named by a version.
fn only_folder(parent: &Path) -> Result<std::path::PathBuf> {
    Ok(parent.join(names(parent)?.pop().with_context(|| format!("{} is empty", parent.display()))?))
}
