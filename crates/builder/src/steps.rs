//! Runs tools one after another in a sandbox, for the one file that they make, unless the cache has that.

use tussock_board_spec::Board;

use crate::cache::Compiled;
use crate::compile::MAX_SAID_BYTES;
use crate::protocol::{Outcome, Reply, Request};
use crate::session::Session;
use crate::transcript::FLOODED;
use crate::{Builder, Error};

/// A sandbox that is started when it is first needed, and ends with this.
pub(crate) struct Workshop<'a> {
    builder: &'a Builder,
    board: &'static Board,
    session: Option<Session>,
    was_used: bool,
}

/// The file, unless a tool failed, and the lines of the tools' standard error.
pub(crate) type Made = (Option<Vec<u8>>, Vec<String>);

impl<'a> Workshop<'a> {
    pub fn new(builder: &'a Builder, board: &'static Board) -> Self {
        Workshop { builder, board, session: None, was_used: false }
    }

    pub async fn make(&mut self, steps: &[Request], output: &str) -> Result<Made, Error> {
        let lines = |said: Vec<Reply>| said.into_iter().filter_map(Reply::into_complaint).collect();
        let place = self.builder.place(&steps, self.board);
        if let Some(Compiled { elf, said }) = place.as_ref().and_then(|place| place.read()) {
            return Ok((Some(elf), lines(said)));
        }
        self.was_used = true;
        let mut session = match self.session.take() {
            Some(session) => session,
            None => self.builder.session().await?,
        };
        let (mut said, mut said_bytes) = (Vec::new(), 0);
        for step in steps {
            let hear = |reply: Reply| {
                let Some(line) = reply.into_complaint() else { return Ok(()) };
                said_bytes += line.len() + 1;
                said.push(Reply::Stderr(line));
                if said_bytes > MAX_SAID_BYTES { Err(FLOODED) } else { Ok(()) }
            };
            match session.ask(step, hear).await? {
                Outcome::Succeeded => {}
                Outcome::TooMuchOutput => return Err(FLOODED),
                Outcome::Failed => {
                    return session.check_limits().await.map(|()| (None, lines(said)));
                }
            }
        }
        let Some(elf) = session.fetch(output.to_owned()).await? else {
            return Ok((None, lines(said)));
        };
        self.session = Some(session);
        let compiled = Compiled { elf, said };
        place.map(|place| place.write(&compiled));
        Ok((Some(compiled.elf), lines(compiled.said)))
    }
}

impl Drop for Workshop<'_> {
    fn drop(&mut self) {
        if self.was_used {
            self.builder.add_spare();
        }
    }
}
