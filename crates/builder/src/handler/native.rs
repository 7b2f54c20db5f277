//! Compiles verified bytecode for a board's processor.

use object::read::elf::ElfFile32;
use object::{LittleEndian, Object, ObjectSymbol};
use tussock_board_spec::Board;
use tussock_ebpf::{Native, Verified, lift};

use super::stack_sizes;
use crate::package::elf::read_code;
use crate::protocol::TARGET;
use crate::steps::Workshop;
use crate::transcript::printable;
use crate::{Builder, Error, clang};

const SOURCE: &str = "programs.ll";

impl Builder {
    /// Compiles some programs into one image, in a sandbox that sees nothing else.
    pub async fn compile_bpf(
        &self,
        programs: &[&Verified],
        board: &'static Board,
    ) -> Result<Native, Error> {
        self.compile_in(&mut Workshop::new(self, board), programs, board).await
    }

    pub(super) async fn compile_in(
        &self,
        workshop: &mut Workshop<'_>,
        programs: &[&Verified],
        board: &Board,
    ) -> Result<Native, Error> {
        let (mut arguments, output) = (clang::for_board(board), format!("{TARGET}/programs.elf"));
        arguments.extend(clang::words(&format!(
            "-O2 -fstack-size-section -Wno-override-module {SOURCE} -o {output}"
        )));
        // Jump threading would split a loop around its checks before the pass that proves them has seen it.
        arguments.extend(clang::words("-mllvm -jump-threading-threshold=0"));
        // It holds the stack's limit, which the helpers check.
        arguments.extend(board.target.starts_with("thumb").then(|| "-ffixed-r9".to_owned()));
        arguments.extend(self.toolchain.builtins(&board.target));
        let request = clang::run("clang", arguments, [(SOURCE.to_owned(), lift(programs).into())]);
        let (elf, said) = workshop.make(&[request], &output).await?;
        elf.as_deref().and_then(read).ok_or_else(|| {
            Error::Service(format!(
                "Verified bytecode could not be compiled. {}",
                printable(&said.join(" "), 1000)
            ))
        })
    }
}

fn read(elf: &[u8]) -> Option<Native> {
    let (file, (image, relocations, table)) =
        (ElfFile32::<LittleEndian>::parse(elf).ok()?, read_code(elf)?);
    let sizes: std::collections::HashMap<_, _> =
        stack_sizes(&file).map(|(address, bytes)| (address & !1, bytes)).collect();
    let deepest = |prefix: &str| {
        let mut functions = file
            .symbols()
            .filter(|symbol| symbol.name().is_ok_and(|name| name.starts_with(prefix)));
        functions.try_fold(0, |most: u32, function| {
            Some(most.max(*sizes.get(&(function.address() & !1))?))
        })
    };
    Some(Native {
        image,
        relocations,
        table,
        stack_bytes: deepest(Native::PROGRAM)? + deepest(Native::SUPPORT)?,
    })
}
