//! Each task's worst-case stack, as a section of the ELF file that the builder reads.
//!
//! The section is lines of text. The first is the version, and each other has these fields between tabs:
//! name, declared bytes, worst-case bytes, a function that recurses, one that calls through a pointer,
//! file and line. What is not known or does not apply is empty.

use std::fmt::Write;

use anyhow::Result;

const SECTION: &str = ".tussock.stacks";
const VERSION: u32 = 1;

pub struct Stack {
    pub name: String,
    pub declared: Option<u32>,
    /// A lower bound if there is recursion or a call through a pointer.
    pub worst_case: u32,
    pub recursion: Option<String>,
    pub indirect_call: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// The section as assembly.
pub fn write(stacks: &[Stack], out: &mut String) -> Result<()> {
    let number = |number: Option<u32>| number.map(|number| number.to_string());
    let mut text = format!("{VERSION}\n");
    for stack in stacks {
        let fields = [
            Some(stack.name.clone()),
            number(stack.declared),
            number(Some(stack.worst_case)),
            stack.recursion.clone(),
            stack.indirect_call.clone(),
            stack.file.clone(),
            number(stack.line),
        ];
        writeln!(
            text,
            "{}",
            fields.map(|field| field.unwrap_or_default().replace(char::is_control, " ")).join("\t")
        )?;
    }
    let bytes: Vec<String> = text.bytes().map(|byte| byte.to_string()).collect();
    Ok(writeln!(out, "\t.section {SECTION},\"\",%progbits\n\t.byte {}", bytes.join(","))?)
}
