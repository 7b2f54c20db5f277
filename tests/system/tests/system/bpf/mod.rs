//! Both engines on the emulated boards, through `tussock bpf run`.

mod random;

use std::fs;
use std::io::{Seek, Write};

use serde_json::{Value, json};
use tussock_bpf::Instruction;
use tussock_kernel_tests::is_soak;
use tussock_system::{repository, tussock};

use crate::project::{Ran, run};

const BOARDS: [&str; 3] = ["virtual-m4", "microbit-v1", "virtual-rv32-dual"];
const ENGINES: [&str; 2] = ["interpreter", "native"];
/// The seed of a program that LLVM compiles wrongly for RV32 unless it is kept from hoisting constants.
const HOISTED_MULTIPLIER: u64 = 3 << 32 | 950;

fn feed(input: &str, engine: &str, board: &str) -> Ran {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
    run(tussock().args(["bpf", "run", "--json", "--engine", engine, "--board", board]).stdin(file))
}

fn case(name: impl ToString, code: &[Instruction], memory: &[u8]) -> String {
    let program =
        hex::encode(Vec::from_iter(code.iter().flat_map(|instruction| instruction.to_bytes())));
    format!(
        "{}\n",
        json!({ "name": name.to_string(), "program": program, "memory": hex::encode(memory) })
    )
}

fn number(value: &Value) -> Option<u64> {
    u64::from_str_radix(value.as_str()?.strip_prefix("0x")?, 16).ok()
}

#[test]
fn the_conformance_vectors_pass_on_both_engines_on_each_architecture() {
    let read =
        |name| fs::read_to_string(repository().join(format!("../shared/vectors/bpf/{name}.jsonl")));
    let Ok(input) = read("conformance").and_then(|first| Ok(first + &read("refused")?)) else {
        return eprintln!("skipped: the vectors are not beside this checkout");
    };
    let cases: Vec<Value> = input.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for (board, engine) in
        BOARDS.into_iter().flat_map(|board| ENGINES.map(|engine| (board, engine)))
    {
        let outcomes = feed(&input, engine, board).expect(0).lines();
        assert_eq!(outcomes.len(), cases.len());
        for (case, outcome) in cases.iter().zip(outcomes) {
            // A call through a register is not in RFC 9669.
            let expected = number(&case["result"])
                .filter(|_| !case["name"].as_str().unwrap().starts_with("callx"));
            let got =
                (&outcome["name"], number(&outcome["result"]), outcome["refused"].is_string());
            assert_eq!(
                got,
                (&case["name"], expected, expected.is_none()),
                "{engine} on {board}: {outcome}"
            );
        }
    }
}

#[test]
fn seeded_random_programs_do_the_same_on_both_engines() {
    let count = if is_soak() { 3000 } else { 120 };
    for (seed, board) in (1..).zip(BOARDS) {
        let seeds = (0..count).map(|index| seed << 32 | index).chain([HOISTED_MULTIPLIER]);
        let input: String = seeds.map(random::case).collect();
        let [interpreted, compiled] =
            ENGINES.map(|engine| feed(&input, engine, board).expect(0).lines());
        for ((line, interpreted), compiled) in input.lines().zip(&interpreted).zip(&compiled) {
            assert_eq!(interpreted, compiled, "on {board}: {line}");
        }
        let share = |key: &str| {
            100 * compiled.iter().filter(|outcome| outcome[key].is_string()).count() as u64 / count
        };
        assert!(
            share("result") >= 50 && share("fault") >= 3,
            "{}% and {}%",
            share("result"),
            share("fault")
        );
    }
}

#[test]
fn both_engines_end_a_run_at_the_same_edge_of_the_budget_and_of_memory() {
    let (op, exit) = (Instruction::new, Instruction::new(0x95, 0, 0, 0, 0));
    let helper_loop = |rounds| {
        [
            op(0xb7, 6, 0, 0, rounds),
            op(0x85, 0, 0, 0, 5),
            op(0x17, 6, 0, 0, 1),
            op(0x55, 6, 0, -3, 0),
            exit,
        ]
    };
    let last_bytes = |offset| [op(0x0f, 1, 2, 0, 0), op(0x6a, 1, 0, offset, -1), exit];
    let input = [
        case("within", &helper_loop(28_572), &[]),
        case("beyond", &helper_loop(28_573), &[]),
        case("last", &last_bytes(-2), &[1, 2, 3]),
        case("past", &last_bytes(-1), &[1, 2, 3]),
        case("stack", &[op(0x79, 0, 10, 0, 0), exit], &[]),
        case("huge", &[exit], &[0; 65_537]),
    ];
    let expected = [
        json!({ "name": "within", "result": "0x100000000", "memory": "" }),
        json!({ "name": "beyond", "fault": "instruction 3: it has used up its budget of 1000000 instructions" }),
        json!({ "name": "last", "result": "0x0", "memory": "01ffff" }),
        json!({ "name": "past", "fault": "instruction 1: it writes 2 bytes at offset 2 of the memory, beyond its 3 bytes" }),
        json!({ "name": "stack", "refused": "instruction 0: this reads 8 bytes at offset 512 of the stack, beyond its 512 bytes" }),
        json!({ "name": "huge", "refused": "the memory is over the 65536 bytes that a case may have on virtual-m4" }),
    ];
    for engine in ENGINES {
        assert_eq!(
            feed(&input.concat(), engine, BOARDS[0]).expect(0).lines(),
            expected,
            "{engine}"
        );
    }
}

#[test]
fn a_line_that_is_no_case_is_named_before_anything_runs() {
    let good = "\u{feff}{\"program\":\"9500000000000000\"}\r\n\r\n";
    for (bad, words) in
        [("{", "Line 3 of the input"), ("{\"program\":\"9g\"}", "`program` is not hexadecimal")]
    {
        assert_eq!(
            feed(&format!("{good}{bad}"), "native", BOARDS[0]).expect(1).saying(words).stdout,
            ""
        );
    }
    feed(good, "native", "virtual-m5").expect(1).saying("Did you mean `virtual-m4`?");
}
