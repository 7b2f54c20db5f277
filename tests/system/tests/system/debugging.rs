//! Breakpoints, steps, stacks and variables on each board that QEMU runs.

use tokio::time::{Instant, timeout_at};
use tussock_api::agent::Input;
use tussock_api::debug::DebugAction::{self, Continue, Pause, StepInto, StepOut, StepOver};
use tussock_api::debug::{
    Breakpoint, DebugCommand, DebugOrder, DebugState, DebugValue, Halt, HaltReason, StackFrame,
    TaskState,
};
use tussock_api::event::{Detail, Event, Standing};
use tussock_sim::{Deploy, Identity, News, VirtualBoard};
use tussock_system::PATIENCE;
use tussock_trace::Decoder;
use tussock_update::host::{Bundle, Draft, SigningKey};

use crate::project::{count, messages};
use crate::settings::{Built, lists};

const ID: [u8; 16] = [3; 16];
const PROGRAM: &str = include_str!("../../programs/debugged.rs");
const LINKED: &str = "src/main.rs";
const LOADED: &str = "tasks/worker.rs";

const HANDLER: &str = "#[tussock::handler(BUTTON0)]
fn pressed() {
    let answer = core::hint::black_box(42u8);
    core::hint::black_box((answer, &answer));
}
";
const ONLY_MAIN: &str = "#![no_std]\n#![no_main]\n#[tussock::main]\nfn main() {}\n";

/// It takes the processor from the task that steps, again and again.
const TICKER: &str = "#include <tussock.h>
struct tick { int count; float level; } last = { 0, 1.5f };
int main(void) {
    for (;;) {
        tussock_sleep_ms(1);
        ((volatile struct tick *)&last)->count++;
    }
}";

fn line(mark: &str) -> u32 {
    PROGRAM.lines().position(|line| line.ends_with(&format!("// @{mark}"))).unwrap() as u32 + 1
}

fn at(file: &str, line: u32) -> Breakpoint {
    Breakpoint { file: file.to_owned(), line }
}

fn key() -> SigningKey {
    SigningKey::from_seed(&[5; 32])
}

fn own(halt: &Halt) -> Vec<&StackFrame> {
    halt.tasks[0].frames.iter().filter(|frame| frame.in_project).collect()
}

/// A variable's text, or by a path with dots that of a part.
fn value<'a>(mut values: &'a [DebugValue], path: &str) -> Option<&'a str> {
    let all = values;
    for (depth, name) in (0..).zip(path.split('.')) {
        let found = values.iter().position(|it| it.depth == depth && it.name.ends_with(name));
        values = &values[found.unwrap_or_else(|| panic!("no {path} in {all:?}"))..];
    }
    values[0].text.as_deref()
}

struct Session {
    board: VirtualBoard,
    decoder: Decoder,
    events: Vec<Event>,
    state: DebugState,
    halts: u32,
}

impl Session {
    async fn start(built: &Built, breakpoints: Vec<Breakpoint>) -> Self {
        let identity = Identity { id: ID, key: key().public().to_vec() };
        let early =
            vec![DebugOrder::Breakpoints(breakpoints), DebugOrder::Symbols(built.build.to_vec())];
        let board = VirtualBoard::start_debugged(
            &built.sandbox,
            built.board,
            &built.build,
            identity,
            early,
        );
        let (board, mut decoder) = (board.await.unwrap(), Decoder::new(built.board));
        decoder.add_build(&built.build).unwrap();
        Session { board, decoder, events: Vec::new(), state: DebugState::default(), halts: 0 }
    }

    fn order(&self, order: DebugOrder) {
        assert!(self.board.controls().debug(order));
    }

    fn command(&self, action: DebugAction) {
        self.order(DebugOrder::Command(DebugCommand { action, task: None }));
    }

    async fn until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !is_done(self) {
            let news = timeout_at(deadline, self.board.news()).await;
            match news
                .unwrap_or_else(|_| panic!("it never came: {:?}", self.state))
                .unwrap()
                .unwrap()
            {
                News::Trace(poll) => {
                    self.events.extend(self.decoder.feed(poll.each_ref().map(Vec::as_slice)))
                }
                News::DeployFailed(failed) => panic!("{}", failed.reason),
                News::Debug(state) => self.state = state,
                News::Supply(supply) => panic!("nobody switches this board: {supply:?}"),
                News::Panel(change) => panic!("the program uses no part: {change:?}"),
            }
        }
    }

    async fn halt(&mut self) -> Halt {
        self.halts += 1;
        self.until(|it| it.state.halt.as_ref().is_some_and(|halt| halt.number == it.halts)).await;
        self.state.halt.clone().unwrap()
    }

    /// The next halt, which must be at those lines, innermost first.
    #[track_caller]
    fn halt_at(&mut self, marks: &[&str]) -> impl Future<Output = Halt> {
        let (wanted, caller) =
            (Vec::from_iter(marks.iter().map(|it| Some(line(it)))), std::panic::Location::caller());
        async move {
            let halt = self.halt().await;
            let lines = Vec::from_iter(own(&halt).iter().map(|frame| frame.line));
            assert_eq!(
                lines,
                wanted,
                "at {caller}: {:?}",
                halt.tasks[0].frames.iter().map(|it| (&it.function, it.line)).collect::<Vec<_>>()
            );
            halt
        }
    }

    #[track_caller]
    fn go(&mut self, action: DebugAction, marks: &[&str]) -> impl Future<Output = Halt> {
        self.command(action);
        self.halt_at(marks)
    }

    /// The handler follows `before` in its file.
    async fn step_in_handler(&mut self, before: &str) {
        let start = before.lines().count() as u32;
        self.order(DebugOrder::Breakpoints(vec![at(LINKED, start + 3)]));
        self.command(Continue);
        assert!(
            self.board.controls().send(Input::Button { name: "button0".to_owned(), pressed: true })
        );
        assert_eq!(self.halt().await.tasks[0].name, "interrupt handler");
        self.command(StepOver);
        let halt = self.halt().await;
        assert_eq!(
            (own(&halt)[0].line, value(&own(&halt)[0].locals, "answer")),
            (Some(start + 4), Some("42"))
        );
    }

    fn assert_undisturbed(&self) {
        let is_trouble = |it: &Detail| matches!(it, Detail::Fault { .. } | Detail::Gap { .. });
        assert_eq!(count(&self.events, is_trouble), 0);
    }
}

/// Goes through the program, which is in `file` and runs as `task`. It leaves the board paused.
async fn walk(built: &Built, file: &str, task: &str) -> Session {
    let nowhere = at(file, line("count") - 3);
    let first = [line("first"), line("comment"), line("deepest")].map(|line| at(file, line));
    let mut session = Session::start(built, [&first[..], &[nowhere]].concat()).await;
    let halt = session.halt_at(&["first"]).await;
    assert_eq!((halt.reason, &*halt.tasks[0].name), (HaltReason::Breakpoint, task));
    assert_eq!(
        (halt.tasks[0].state, own(&halt)[0].file.as_deref()),
        (TaskState::Running, Some(file))
    );
    let placed = Vec::from_iter(session.state.placed.iter().map(|it| it.stops_at));
    assert_eq!(placed, [line("first"), line("call"), line("deepest")]);

    session.go(Continue, &["call"]).await;
    let halt = session.go(Continue, &["deepest", "recurse", "recurse", "call"]).await;
    let frames = own(&halt);
    assert!(frames[0].function.ends_with("::sum"), "{}", frames[0].function);
    assert_eq!([1, 2].map(|frame| value(&frames[frame].locals, "depth")), [Some("1"), Some("2")]);
    assert_eq!(
        [1, 2].map(|frame| value(&frames[frame].locals, "gain")),
        [Some("0.5"), Some("0.25")]
    );
    // Only for this processor does the compiler keep no copy of it.
    assert_eq!(value(&frames[1].locals, "reading").is_none(), built.board.name == "virtual-m4");
    let table = format!("[{}…]", "7, ".repeat(32));
    for (path, text) in [
        ("reading.label", r#""ok\n""#),
        ("reading.samples", "[3, -4, 5]"),
        ("reading.samples.[1]", "-4"),
        ("reading.mode", "Blinking { period: 250, duty: 0.5 }"),
        ("reading.last", "Some((true, 'é'))"),
        ("reading.big", "-5000000000"),
        ("reading.table", &table),
        ("reading.owned", r#"("own", [8, 9])"#),
    ] {
        assert_eq!(value(&frames[3].locals, path), Some(text), "{path}");
    }

    session.order(DebugOrder::Breakpoints(Vec::new()));
    let halt = session.go(StepOut, &["add", "recurse", "call"]).await;
    assert_eq!(halt.reason, HaltReason::Step);
    session.order(DebugOrder::Breakpoints(vec![at(file, line("inlined"))]));
    session.go(Continue, &["inlined"]).await;
    let halt = session.go(StepInto, &["count", "inlined"]).await;
    assert!(own(&halt)[0].is_inlined);
    assert_eq!(value(&own(&halt)[1].locals, "total"), Some("7"));
    session.go(StepOver, &["sleep"]).await;
    session.go(StepOver, &["log"]).await;
    assert!(messages(&session.events).is_empty());

    // A breakpoint halts once in each round, and the log before it has come.
    for round in 1..=3 {
        let halt = session.go(Continue, &["inlined"]).await;
        assert_eq!(value(&halt.statics, "ROUNDS"), Some(&*round.to_string()));
        assert_eq!(messages(&session.events), vec!["total 7"; round]);
    }
    session.order(DebugOrder::Breakpoints(vec![at(file, line("recurse"))]));
    session.go(Continue, &["recurse", "call"]).await;
    session.order(DebugOrder::Breakpoints(Vec::new()));
    session.go(StepOver, &["add", "call"]).await;

    session.command(Continue);
    session.until(|it| messages(&it.events).len() >= 6).await;
    let halt = loop {
        session.command(Pause);
        let halt = session.halt().await;
        match halt.tasks.iter().find(|it| it.name == task && it.state == TaskState::Sleeping) {
            Some(sleeper) => break Halt { tasks: vec![sleeper.clone()], ..halt },
            None => session.command(Continue),
        }
    };
    assert_eq!((halt.reason, own(&halt)[0].line), (HaltReason::Pause, Some(line("sleep"))));
    assert_eq!(value(&own(&halt)[0].locals, "samples"), Some("[3, -4, 5]"));
    session.order(DebugOrder::Command(DebugCommand {
        action: StepOver,
        task: Some(halt.tasks[0].id),
    }));
    session.halt_at(&["log"]).await;
    session.assert_undisturbed();
    session
}

async fn debug_linked_code_through_a_reset(board: &str) {
    let built =
        Built::new(board, &[("Tussock.toml", ""), (LINKED, &format!("{PROGRAM}{HANDLER}"))]).await;
    let mut session = walk(&built, LINKED, "main").await;
    session.step_in_handler(PROGRAM).await;
    session.order(DebugOrder::Breakpoints(vec![at(LINKED, line("first"))]));
    assert!(session.board.controls().send(Input::Reset));
    assert_eq!(value(&session.halt_at(&["first"]).await.statics, "ROUNDS"), Some("0"));
}

async fn debug_a_loaded_task_through_a_deploy(board: &str) {
    let changed = PROGRAM.replace("[3, -4, 5]", "[6, -4, 5]");
    let main = format!("{ONLY_MAIN}{HANDLER}");
    let files = |program| {
        [
            ("Tussock.toml", "[tasks.ticker]\npriority = 9"),
            (LOADED, program),
            (LINKED, &*main),
            ("tasks/ticker.c", TICKER),
        ]
    };
    let built = Built::new(board, &files(PROGRAM)).await;
    let mut session = walk(&built, LOADED, "worker").await;
    session.step_in_handler(ONLY_MAIN).await;

    session.order(DebugOrder::Breakpoints(vec![at("tasks/ticker.c", 6)]));
    session.command(Continue);
    let halt = session.halt().await;
    assert_eq!((&*halt.tasks[0].name, halt.tasks[0].priority), ("ticker", Some(9)));
    assert_eq!(
        (halt.tasks[0].frames[0].line, value(&halt.statics, "last.level")),
        (Some(6), Some("1.5"))
    );
    assert!(
        halt.tasks.iter().any(|it| it.name == "loader" && it.state == TaskState::Waiting),
        "{halt:?}"
    );

    // The old task comes to its breakpoint all the time, and must not hold the update up.
    let next = Built::new(board, &files(&changed)).await;
    session.decoder.add_build(&next.build).unwrap();
    session.order(DebugOrder::Symbols(next.build.to_vec()));
    session
        .order(DebugOrder::Breakpoints(vec![at(LOADED, line("first")), at(LOADED, line("sleep"))]));
    let packages =
        Vec::from_iter(Bundle::parse(&next.build).unwrap().packages().into_iter().map(Vec::from));
    let order = Draft::new(ID, 2, &packages).unwrap().sign(&key());
    assert!(session.board.controls().deploy(Deploy { counter: 2, order, packages }));
    session.halt_at(&["first"]).await;
    let halt = session.go(Continue, &["sleep"]).await;
    assert_eq!(value(&own(&halt)[0].locals, "samples"), Some("[6, -4, 5]"));

    session.order(DebugOrder::Breakpoints(Vec::new()));
    session.command(Continue);
    let last = |it: &Session| lists(&it.events).pop().map(|it| (it.counter, it.standing));
    session.until(|it| last(it) == Some((2, Standing::Confirmed))).await;
    session.assert_undisturbed();
}

#[tokio::test]
async fn linked_code_is_debugged_on_a_cortex_m0() {
    debug_linked_code_through_a_reset("microbit-v1").await;
}

#[tokio::test]
async fn linked_code_is_debugged_on_two_cortex_m33() {
    debug_linked_code_through_a_reset("virtual-m33-dual").await;
}

#[tokio::test]
async fn loaded_tasks_are_debugged_on_a_cortex_m4() {
    debug_a_loaded_task_through_a_deploy("virtual-m4").await;
}

#[tokio::test]
async fn loaded_tasks_are_debugged_on_two_risc_v_harts() {
    debug_a_loaded_task_through_a_deploy("virtual-rv32-dual").await;
}
