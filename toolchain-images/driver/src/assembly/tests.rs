use tussock_abi::check::{Check, Class, fixed_slack_bytes};
use tussock_abi::unwind::Site;

use super::*;
use crate::ir::tests::program;
use crate::plan::Plan;

/// A function as llc prints it.
fn function(name: &str, frame: &str, code: &str, exceptions: &str) -> String {
    format!(
        "\t.section\t.text.{name},\"ax\",%progbits\n\t.p2align\t2\n{name}:\n.Lfunc_begin_{name}:\n\t.cfi_startproc\n\
         {code}\n.Lfunc_end_{name}:\n\t.cfi_endproc\n{exceptions}\t.section\t.stack_sizes,\"o\",%progbits\n\
         \t.long\t.Lfunc_begin_{name}\n\t{frame}\n"
    )
}

fn caller(name: &str, frame: u32, callee: &str) -> String {
    let code = format!(
        "\tpush\t{{r4, lr}}\n\t.cfi_def_cfa_offset {frame}\n\t.cfi_offset lr, -4\n\tbl\t{callee}"
    );
    function(name, &format!(".byte\t{frame}"), &code, "")
}

fn define(name: &str, suffix: &str) -> String {
    format!("define internal void @{name}() {suffix} {{\n  ret void\n}}\n")
}

fn plan(definitions: &str, assembly: &str) -> Result<(Plan, String)> {
    let text = program(definitions);
    let module = Module::parse(&text)?;
    let listing = Listing::parse(assembly, &module, Arch::Thumb2)?;
    let plan = Plan::new(&module, &listing, &[])?;
    let rewritten = rewrite(&listing, &plan, Arch::Thumb2)?;
    Ok((plan, rewritten))
}

fn needs(plan: &Plan) -> Vec<Option<u32>> {
    plan.treatments.iter().map(|treatment| treatment.need).collect()
}

#[test]
fn a_frame_size_is_read_however_llc_spells_it() {
    for (directive, size) in [
        (".byte\t32", 32),
        (".ascii\t\"\\200\\001\"", 128),
        (".ascii\t\"\\200\\n\"", 1280),
        (".ascii\t\"\\360\\\"\"", 112 + 34 * 128),
        (".ascii\t\"\\360\\242\\004\"", 70_000),
        (".ascii\t\"\\200A\"", 65 * 128),
    ] {
        assert_eq!(uleb(directive).unwrap(), size, "{directive}");
    }
}

#[test]
fn a_function_checks_for_exactly_its_frame_and_one_without_a_frame_does_not_check() {
    let assembly = caller("f", 24, "g") + &function("g", ".byte\t0", "\tbx\tlr", "");
    let (plan, text) = plan(&(define("f", "#0") + &define("g", "#0")), &assembly).unwrap();
    assert_eq!(needs(&plan), [Some(24), None]);
    let word = Check::new(Class::Library, 8, 0, 24).0;
    assert!(text.contains(&format!("\t.space 2\n.Ltussock_stub3:\n\t.code 16; mov ip, lr; bl __tussock_overflow\n\t.long {word}\nf:")));
    assert!(text.contains("\tsubw ip, sp, #24; cmp ip, r9; blo.n .Ltussock_stub3\n\tpush"));
    assert!(!text.contains(".stack_sizes"));
}

#[test]
fn nothing_below_a_kernel_entry_checks_and_the_slack_has_room_for_it_all() {
    let definitions = define("entry", "#0 section \".tussock.sealed\"")
        + &define("private", "#0")
        + &define("shared", "#0")
        + &define("user", "#0").replace("internal ", "");
    let assembly = caller("entry", 8, "private")
        + &caller("private", 16, "shared")
        + &caller("shared", 32, "memcpy")
        + &caller("user", 8, "shared");
    let (plan, _) = plan(&definitions, &assembly).unwrap();
    assert_eq!(needs(&plan), [Some(0), None, None, Some(8)]);
    assert_eq!(plan.slack, fixed_slack_bytes(true) + (8 + 16 + 32 + 96));
    assert!(plan.treatments[0].is_barrier && !plan.treatments[1].is_barrier);
}

#[test]
fn a_shared_function_that_may_panic_has_room_below_it_for_the_run_time() {
    let slack = |callee: &str, frame| {
        let definitions = define("entry", "#0 section \".tussock.sealed\"")
            + &define("shared", "#0")
            + &define("user", "#0").replace("internal ", "")
            + &define("run_time", "#1 section \".tussock.slack\"")
            + &define("rust_begin_unwind", "#0");
        let assembly = caller("entry", 8, "shared")
            + &caller("shared", frame, callee)
            + &caller("user", 8, "shared")
            + &caller("run_time", 400, "memcpy")
            + &caller("rust_begin_unwind", 8, "memcpy");
        plan(&definitions, &assembly).unwrap().0.slack
    };
    assert_eq!(slack("rust_begin_unwind", 48) - slack("rust_begin_unwind", 16), 32);
    assert_eq!(slack("memcpy", 48), slack("memcpy", 16));
}

#[test]
fn the_slack_covers_the_deepest_function_that_runs_unchecked() {
    let definitions = define("slow", "#1 section \".tussock.slack\"") + &define("helper", "#0");
    let slack = |frame| {
        plan(&definitions, &(caller("slow", 8, "helper") + &caller("helper", frame, "memcpy")))
            .unwrap()
            .0
            .slack
    };
    assert_eq!(slack(120) - slack(16), 104);
}

#[test]
fn a_kernel_entry_that_recurses_does_not_link() {
    let definitions = define("entry", "#0 section \".tussock.sealed\"") + &define("again", "#0");
    let error = plan(&definitions, &(caller("entry", 8, "again") + &caller("again", 8, "again")))
        .err()
        .unwrap();
    assert_eq!(
        error.to_string(),
        "the kernel entry `entry` has no bound on its stack, because of `again`"
    );
}

#[test]
fn each_call_gets_the_action_of_its_range_and_equal_neighbours_share_a_site() {
    let code = "\tpush\t{r4, lr}\n\t.cfi_def_cfa_offset 8\n\t.cfi_offset lr, -4\n\t.cfi_offset r4, -8\n\
                .Ltmp0:\n\tbl\ta\n\tbl\tb\n.Ltmp1:\n\tbl\tc\n.Ltmp2:\n\tbl\td\n.Ltmp3:\n\tbl\te\n.Ltmp4:";
    let site = |start, end, pad: &str, action| {
        format!(
            "\t.uleb128 .Ltmp{start}-.Lfunc_begin\n\t.uleb128 .Ltmp{end}-.Ltmp{start}\n\t{pad}\n\t.byte\t{action}\n"
        )
    };
    let pad = ".uleb128 .Ltmp4-.Lfunc_begin";
    let sites = site(0, 1, pad, 0) + &site(1, 2, pad, 1) + &site(2, 3, ".byte\t0", 0);
    let exceptions = format!(
        "GCC_except_table1:\n.Lcst_begin0:\n{sites}.Lcst_end0:\n\t.byte\t127\n\t.byte\t0\n"
    );
    let (_, text) =
        plan(&define("f", "#0"), &function("f", ".byte\t8", code, &exceptions)).unwrap();

    let details: Vec<&str> = text
        .lines()
        .filter_map(|line| line.strip_prefix("\t.long .Ltussock_site")?.split(", ").nth(1))
        .collect();
    let detail = |action, pad: &str| format!("{}+{pad}*8192", Site::detail(action, 0));
    let expected = [
        detail(Action::Cleanup, "(.Ltmp4-.Ltussock_site10)"),
        detail(Action::Barrier, "0"),
        detail(Action::Pass, "0"),
        detail(Action::Barrier, "0"),
    ];
    assert_eq!(details, expected);
    assert!(!text.contains("GCC_except_table"));
}

#[test]
fn a_shape_lists_saved_registers_from_the_top_with_doubles_as_two_words() {
    let mut frames = frame::Tracker::default();
    for (directive, operands) in [
        (".cfi_offset", "lr, -4"),
        (".cfi_offset", "r7, -8"),
        (".cfi_offset", "r3, -12"),
        (".cfi_offset", "d8, -20"),
        (".cfi_def_cfa", "r7, 8"),
        (".cfi_remember_state", ""),
        (".cfi_restore", "lr"),
        (".cfi_restore_state", ""),
    ] {
        frames.apply(directive, operands, Arch::Thumb2).unwrap();
    }
    assert_eq!(frames.current().shape(), [2, 0, 0, 0, 4, 5, 0, 4, 0xff, 10, 9, 0]);
}
