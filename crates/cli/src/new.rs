//! `tussock new`.

use std::io::ErrorKind;
use std::path::{self, PathBuf};

use tussock_project::{Manifest, find_board, templates};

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
    /// The board that the project is for, in place of the template's own
    #[arg(long)]
    board: Option<String>,
    /// Accepted for uniformity; this command prints no results
    #[arg(long, hide = true)]
    json: bool,
}

fn list_templates() -> String {
    let line = |each: &templates::Template| format!("\n  {:<15} {}", each.name, each.description);
    format!("Templates:{}", templates::all().iter().map(line).collect::<String>())
}

pub fn run(Arguments { dir, template, board, json: _ }: Arguments) -> Result<(), Failure> {
    let template = templates::find(&template)
        .map_err(|unknown| Failure::Input(format!("{unknown}\n\n{}", list_templates())))?;
    let board = match board {
        Some(name) => find_board(&name).map_err(Failure::input)?,
        None => Manifest::read(&template.files()).map_err(Failure::ours)?.board,
    };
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
    let whole = path::absolute(&dir).map_err(unusable)?;
    let name = whole.file_name().unwrap_or_default().to_string_lossy();
    template.instantiate(&name, board).write_folder(&dir).map_err(unusable)?;
    let (template, board) = (&template.name, &board.name);
    output::note(&format!("Made {shown} from the template {template}, for {board}."));
    output::note(&format!("Run it with `tussock sim {shown} --for 3s`."));
    Ok(())
}
