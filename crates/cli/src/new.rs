//! `tussock new`.

use std::fs::File;
use std::io::{BufReader, ErrorKind};
use std::path::{self, Path, PathBuf};

use tussock_board_spec::Board;
use tussock_project::{Files, MANIFEST, Manifest, find_board, templates};

use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
#[command(after_help = list_templates())]
pub struct Arguments {
    /// The folder to fill, which must be new or empty
    dir: PathBuf,
    /// The template to copy
    #[arg(long, value_name = "NAME", default_value = "empty")]
    template: String,
    /// A zip file to take the project from instead
    #[arg(long, value_name = "FILE.zip", conflicts_with = "template")]
    from: Option<PathBuf>,
    /// The board that the project is for, in place of its own
    #[arg(long)]
    board: Option<String>,
    /// Accepted for uniformity; this command prints no results
    #[arg(long, hide = true)]
    json: bool,
}

fn list_templates() -> String {
    let line = |each: &templates::Template| format!("\n  {:<19} {}", each.name, each.description);
    format!("Templates:{}", templates::all().iter().map(line).collect::<String>())
}

pub fn run(Arguments { dir, template, from, board, json: _ }: Arguments) -> Result<(), Failure> {
    let board = board.as_deref().map(find_board).transpose().map_err(Failure::input)?;
    let shown = dir.display();
    let unusable = |error| {
        Failure::Input(format!("Cannot make a project in {shown}: {error}. Name another folder."))
    };
    match dir.read_dir().map(|mut entries| entries.next().is_some()) {
        Ok(true) => {
            return Err(Failure::Input(format!(
                "{shown} is not empty. Name a new or empty folder."
            )));
        }
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(unusable(error)),
        _ => {}
    }
    let (files, origin) = match from {
        Some(zip) => (from_zip(&zip, board)?, zip.display().to_string()),
        None => {
            let whole = path::absolute(&dir).map_err(unusable)?;
            from_template(
                &template,
                &whole.file_name().unwrap_or_default().to_string_lossy(),
                board,
            )?
        }
    };
    files.write_folder(&dir).map_err(unusable)?;
    output::note(&format!("Made {shown} from {origin}."));
    output::note(&format!("Run it with `tussock sim {shown} --for 3s`."));
    Ok(())
}

/// The files, and where they are from in words.
fn from_template(
    template: &str,
    name: &str,
    board: Option<&Board>,
) -> Result<(Files, String), Failure> {
    let template = templates::find(template)
        .map_err(|unknown| Failure::Input(format!("{unknown}\n\n{}", list_templates())))?;
    let board = match board {
        Some(board) => board,
        None => Manifest::read(&template.files()).map_err(Failure::ours)?.board,
    };
    Ok((
        template.instantiate(name, board),
        format!("the template {}, for {}", template.name, board.name),
    ))
}

fn from_zip(zip: &Path, board: Option<&Board>) -> Result<Files, Failure> {
    let shown = zip.display();
    let file = File::open(zip).map_err(|error| {
        Failure::Input(format!("Cannot read {shown}: {error}. Check the path."))
    })?;
    let mut files = tussock_archive::unpack(BufReader::new(file))
        .map_err(|error| Failure::Input(format!("{shown}: {error}")))?;
    if board.is_some_and(|board| files.set_setting(MANIFEST, &["board"], &board.name).is_none()) {
        return Err(Failure::Input(format!(
            "{shown} has no {MANIFEST} with a `board` to change. Leave --board out."
        )));
    }
    Ok(files)
}
