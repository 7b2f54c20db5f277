//! Checks of the firmware itself, on the Cortex-M4.

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection, ObjectSymbol};
use tussock_builder::Firmware;
use tussock_kernel_tests::Program;
use tussock_kernel_tests::count::{Instruction, Run};

pub type Build<'a> = dyn Fn(&Program) -> Result<Firmware> + 'a;

pub fn counter(build: &Build) -> Result<()> {
    let run = Run::of(&build(&Program::measured("known_length")?)?)?;
    assert_eq!((run.between(1, 2)?, run.longest_masked()), (2001, 4));
    Ok(())
}

/// The functions that have an instruction that masks interrupts.
fn masking_functions(firmware: &Firmware) -> Result<Vec<String>> {
    let file = object::File::parse(&*firmware.elf)?;
    let text = file.section_by_name(".text").context("the firmware has no code")?;
    let symbols = file.symbols().filter(|symbol| symbol.section_index() == Some(text.index()));
    let mut symbols: Vec<(u64, &str)> =
        symbols.map(|it| Ok((it.address() & !1, it.name()?))).collect::<Result<_>>()?;
    symbols.push((text.address() + text.size(), ""));
    symbols.sort();

    // `$d` and `$t` say where data and code start.
    let (mut masking, mut function, mut is_code) = (Vec::new(), "", true);
    for pair in symbols.windows(2) {
        let [(start, name), (end, _)] = pair[..] else { continue };
        match name.get(..2) {
            Some("$d" | "$t") => is_code = name.starts_with("$t"),
            _ => function = name,
        }
        let mut code = text.data_range(start, end - start)?.filter(|_| is_code).unwrap_or_default();
        while let Some((instruction, length)) = Instruction::decode(code) {
            masking.extend((instruction == Instruction::Masks).then(|| function.to_owned()));
            code = &code[length..];
        }
    }
    Ok(masking)
}

pub fn masking(build: &Build) -> Result<()> {
    let is_fatal = |function: &String| function.contains("fatal");
    let control = masking_functions(&build(&Program::measured("known_length")?)?)?;
    ensure!(!control.iter().all(is_fatal), "the scan misses a program's own masking");

    for program in Program::all()?
        .iter()
        .filter(|it| it.name.starts_with("every_kind") || it.name.starts_with("leds_"))
    {
        let masking = masking_functions(&build(program)?)?;
        ensure!(
            !masking.is_empty() && masking.iter().all(is_fatal),
            "{}: {masking:?}",
            program.name
        );
    }
    Ok(())
}

pub fn report(build: &Build) -> Result<()> {
    let firmware = build(&Program::measured("stacks")?)?;
    let find = |name: &str| {
        let stack = firmware.stacks.iter().find(|stack| stack.name.as_deref() == Some(name));
        stack.with_context(|| format!("{name} is not in {:#?}", firmware.stacks))
    };
    let deep = find("deep")?;
    assert_eq!(
        (deep.declared_bytes, &deep.recursion, &deep.indirect_call),
        (Some(256), &None, &None)
    );
    assert!((1000..1100).contains(&deep.worst_case_bytes), "{deep}");
    assert_eq!(find("recursive")?.recursion.as_deref(), Some("`program::recurse`"));
    assert!(find("pointer")?.indirect_call.is_some());
    assert_eq!(
        (find("main")?.declared_bytes, find("tick")?.declared_bytes),
        (Some(2048), Some(512))
    );
    Ok(())
}
