//! Compiles the units of a project that the cache lacks.

use tussock_project::Language;
use tussock_toolchain::Toolchain;

use crate::cache::Compiled;
use crate::protocol::{MAX_FILE_BYTES, Outcome, PROJECT, Reply};
use crate::session::{Session, TOO_LARGE};
use crate::transcript::{self, Transcript};
use crate::unit::Unit;
use crate::{Error, Event, clang};

/// A unit's warnings are kept up to this many bytes.
pub(crate) const MAX_SAID_BYTES: usize = 1 << 20;

/// Gives `keep` each unit's index with its result. The sandbox is used up.
pub(crate) async fn all(
    mut session: Session,
    mut units: Vec<(usize, &Unit<'_>)>,
    toolchain: &Toolchain,
    transcript: &mut Transcript<'_, impl FnMut(Event)>,
    mut keep: impl FnMut(usize, Compiled),
) -> Result<(), Error> {
    units.sort_by_key(|(_, unit)| (unit.task.is_none(), unit.is_in(Language::Rust)));
    for batch in units.chunk_by(|(_, a), (_, b)| a.is_in(Language::Rust) && b.is_in(Language::Rust))
    {
        let (indices, batch): (Vec<usize>, Vec<_>) = batch.iter().copied().unzip();
        match together(&mut session, &batch, toolchain, transcript).await {
            Ok(Some(compiled)) => {
                indices.into_iter().zip(compiled).for_each(|(index, it)| keep(index, it))
            }
            Ok(None) => {
                let limit = session.check_limits().await.err();
                return Err(transcript.conclude(limit));
            }
            Err(error) => return Err(transcript.conclude(Some(error))),
        }
    }
    Ok(())
}

/// `None` if the compiler failed.
async fn together(
    session: &mut Session,
    units: &[&Unit<'_>],
    toolchain: &Toolchain,
    transcript: &mut Transcript<'_, impl FnMut(Event)>,
) -> Result<Option<Vec<Compiled>>, Error> {
    let c_task = units[0].task.filter(|_| units[0].is_in(Language::C));
    if let Some(task) = c_task {
        transcript.log(&format!("   Compiling {}", task.file()))?;
    }
    let (mut said, mut said_bytes) = (Vec::new(), 0);
    let hear = |reply: Reply| {
        let line = match &reply {
            Reply::Stderr(line) if c_task.is_some() => line,
            Reply::Stdout(line) if line.starts_with(r#"{"reason":"compiler-message""#) => line,
            _ => return transcript.hear(reply),
        };
        said_bytes += line.len() + 1;
        said.extend((said_bytes < MAX_SAID_BYTES).then(|| reply.clone()));
        if c_task.is_some() { Ok(()) } else { transcript.hear(reply) }
    };
    let outcome = session.ask(&Unit::request(units, toolchain), hear).await?;
    if let Some(task) = c_task {
        transcript.hear_clang(&task.file(), said.iter().cloned().filter_map(Reply::into_complaint));
    }
    match outcome {
        Outcome::Succeeded => {}
        Outcome::TooMuchOutput => return Err(transcript::FLOODED),
        Outcome::Failed => return Ok(None),
    }

    let mut compiled: Vec<Compiled> = Vec::new();
    let roots: Vec<_> = units.iter().map(|unit| unit.task.map(|task| task.file())).collect();
    for root in &roots {
        let path = c_task.map(clang::output).or_else(|| transcript.executable(root.as_deref()));
        let Some(path) = path else { return Ok(None) };
        let Some(elf) = session.fetch(path).await? else { return Ok(None) };
        if compiled.iter().map(|it| it.elf.len()).sum::<usize>() + elf.len() > MAX_FILE_BYTES {
            return Err(TOO_LARGE);
        }
        let others = || roots.iter().filter(|other| *other != root).flatten();
        let is_own = |reply: &&Reply| !matches!(reply, Reply::Stdout(line) if others().any(|other| line.contains(&format!(r#""src_path":"{PROJECT}/{other}""#))));
        compiled.push(Compiled { elf, said: said.iter().filter(is_own).cloned().collect() });
    }
    Ok(Some(compiled))
}
