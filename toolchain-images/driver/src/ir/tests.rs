use super::*;

/// A module with what every program has, and `rest`.
pub fn program(rest: &str) -> String {
    format!(
        r#"target triple = "thumbv7em-unknown-none-eabihf"
define void @__tussock_canary() #0 {{
  ret void
}}
define void @__tussock_unwind() #1 {{
  ret void
}}
define void @__tussock_check_failed() #1 {{
  ret void
}}
{rest}
attributes #0 = {{ uwtable "frame-pointer"="all" "target-features"="+vfp4d16sp" }}
attributes #1 = {{ nounwind }}
attributes #2 = {{ noreturn }}
!0 = !{{!"rustc version 1.96.0 (abc)"}}
"#
    )
}

fn edited(rest: &str) -> String {
    edit(&Module::parse(&program(rest)).unwrap(), Arch::Thumb2).unwrap()
}

#[test]
fn the_limit_register_is_reserved_and_marks_leave_the_functions() {
    let text =
        edited("define void @f() #0 section \".tussock.sealed\" align 4 !dbg !3 {\n  ret void\n}");
    assert!(
        text.contains(
            r#""frame-pointer"="none" "target-features"="+vfp4d16sp,+reserve-r9,+no-movt""#
        )
    );
    assert!(text.contains("@f() #0 section \".text.rust.3\" align 4 !dbg !3 {"));
}

#[test]
fn a_call_that_wrongly_promises_not_to_unwind_gets_a_fence_and_phis_follow_the_split() {
    let text = edited(
        "define i32 @f(i32 %0, i32 %named) #0 !dbg !3 {
  tail call void @__tussock_canary() #1, !dbg !4
  call void @__tussock_canary()
  call void @__tussock_unwind() #1
  br label %end
end:
  %r = phi i32 [ %0, %1 ]
  ret i32 %r
}",
    );
    assert_eq!(text.matches("invoke ").count(), 1);
    assert!(text.contains("invoke void @__tussock_canary() to label %tussock.after.0 unwind label %tussock.fence, !dbg !4"));
    assert!(text.contains("phi i32 [ %0, %tussock.after.0 ]"));
    assert!(text.contains("personality ptr @rust_eh_personality !dbg !3 {"));
}

#[test]
fn a_module_in_which_llvm_inferred_nounwind_is_refused() {
    let text = program("").replace("@__tussock_canary() #0", "@__tussock_canary() #1");
    let error = edit(&Module::parse(&text).unwrap(), Arch::Thumb2).unwrap_err();
    assert!(error.to_string().contains("removed cleanups"));
}

#[test]
fn a_module_from_another_compiler_is_refused() {
    let text = program("").replace("1.96.0", "1.97.0");
    assert!(
        edit(&Module::parse(&text).unwrap(), Arch::Thumb2)
            .unwrap_err()
            .to_string()
            .contains("1.96.0")
    );
}

#[test]
fn only_the_mutable_statics_of_a_task_are_gathered() {
    let text = edited(
        r#"@zero = internal global [4 x i8] zeroinitializer, align 4, !dbg !1
@seven = internal unnamed_addr global i32 7, align 4, !dbg !1
@fixed = internal constant [9 x i8] c" global x", align 1, !dbg !1
@other = internal global i32 0, align 4, !dbg !4
!1 = !DIGlobalVariableExpression(var: !2, expr: !DIExpression())
!2 = distinct !DIGlobalVariable(name: "A", scope: !3)
!3 = !DINamespace(name: "task_parser", scope: null)
!4 = !DIGlobalVariableExpression(var: !5, expr: !DIExpression())
!5 = distinct !DIGlobalVariable(name: "B", scope: !6)
!6 = !DINamespace(name: "heapless", scope: null)"#,
    );
    assert!(text.contains(r#"zeroinitializer, section ".bss.task_parser", align 4"#));
    assert!(text.contains(r#"i32 7, section ".data.task_parser", align 4"#));
    assert_eq!(text.matches(".task_parser\"").count(), 2);
}

#[test]
fn a_function_owns_an_argument_with_drop_glue_inside_it_but_not_a_reference_to_one() {
    let text = program(
        r#"!1 = !DICompositeType(tag: DW_TAG_structure_type, name: "Guard", identifier: "aa")
!2 = distinct !DISubprogram(name: "drop_in_place<Guard>", templateParams: !3)
!3 = !{!4}
!4 = !DITemplateTypeParameter(name: "T", type: !1)
!5 = !DICompositeType(tag: DW_TAG_structure_type, name: "Guard", size: 0, identifier: "aa")
!6 = !DIDerivedType(tag: DW_TAG_member, name: "0", baseType: !5)
!7 = !{!6}
!8 = !DICompositeType(tag: DW_TAG_structure_type, name: "Pair", elements: !7, identifier: "bb")
!9 = !DIDerivedType(tag: DW_TAG_pointer_type, name: "&Pair", baseType: !8)
!10 = !{null, !8}
!11 = !DISubroutineType(types: !10)
!12 = distinct !DISubprogram(name: "takes", type: !11)
!13 = !{!8, !9}
!14 = !DISubroutineType(types: !13)
!15 = distinct !DISubprogram(name: "borrows_and_returns", type: !14)"#,
    );
    let module = Module::parse(&text).unwrap();
    assert!(module.debug_info.owns_arguments(12));
    assert!(!module.debug_info.owns_arguments(15));
}
