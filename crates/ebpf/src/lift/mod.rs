//! Turns verified bytecode into LLVM's IR, with the interpreter's results, checks and budget.
//!
//! Every check is written out, and LLVM removes those that it can prove. An access is compared with the regions
//! that it probably lies in, and any other is left to the engine. So nothing depends on a guess being right.

mod arithmetic;
mod function;
mod hints;
mod memory;

use std::fmt::Write;

use tussock_bpf::abi::native;
use tussock_wire::package::Relocation;

use self::function::Function;
use crate::Verified;

/// The compiled form of some programs.
#[derive(Clone, Debug, Default)]
pub struct Native {
    /// Their code, linked as a task's is.
    pub image: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// The offset in the image of their addresses, a word each.
    pub table: u32,
    /// The most of the processor's stack that any takes.
    pub stack_bytes: u32,
}

impl Native {
    /// What the name of each program's function starts with.
    pub const PROGRAM: &str = "bpf_program";
    /// The same for the two that those call, besides helpers and long division. Neither calls the other.
    pub const SUPPORT: &str = "bpf_slow";
}

/// A module with a function for each program, whose entry symbol is the table of their addresses.
pub fn lift(programs: &[&Verified]) -> String {
    let names = (0..programs.len()).map(|index| format!("@{}{index}", Native::PROGRAM));
    let table: Vec<_> = names.clone().map(|name| format!("ptr {name}")).collect();
    let mut module = format!(
        "@__tussock_start_task = constant [{} x ptr] [{}], align 4\n",
        table.len(),
        table.join(", ")
    );
    for (name, program) in names.zip(programs) {
        let _ = writeln!(
            module,
            "define internal i64 {name}(ptr align 8 %environment, ptr align 4 %context) #0 {{"
        );
        module += &Function::write(program);
        module += "}\n";
    }
    module + &support()
}

/// The two slow paths. They take the instruction's position along with another number, to keep their calls short.
fn support() -> String {
    let field = |name: &str, offset: usize| {
        format!("%{name} = getelementptr i8, ptr %environment, i32 {offset}")
    };
    let places =
        [field("instruction", native::INSTRUCTION), field("tried", native::ADDRESS)].join("\n");
    let trap = field("trap", native::TRAP);
    let arguments =
        [field("first", native::ARGUMENTS), field("second", native::ARGUMENTS + 8)].join("\n");
    let (helper, slow, flag) =
        (field("helper", native::HELPER), Native::SUPPORT, native::ACCESS as i32);
    format!(
        r#"define internal i64 @{slow}_access(ptr %environment, i32 %what, i64 %address, i64 %operand) #1 {{
{places}
{arguments}
{helper}
%position = lshr i32 %what, 16
store i32 %position, ptr %instruction, align 4
store i64 %address, ptr %tried, align 4
store i64 %address, ptr %first, align 4
store i64 %operand, ptr %second, align 4
%operation = and i32 %what, 65535
%number = or i32 %operation, {flag}
%function = load ptr, ptr %helper, align 4
%result = tail call i64 %function(ptr %environment, i32 %number)
ret i64 %result
}}
define internal void @{slow}_trap(ptr %environment, i32 %why, i32 %position) #1 {{
{places}
{trap}
store i32 %why, ptr %trap, align 4
store i32 %position, ptr %instruction, align 4
store i64 0, ptr %tried, align 4
ret void
}}
attributes #0 = {{ nounwind noimplicitfloat "no-jump-tables"="true" "no-builtins" }}
attributes #1 = {{ nounwind noimplicitfloat cold noinline optsize "no-builtins" }}
!0 = !{{}}
!1 = !{{i64 4}}
"#
    )
}
