//@ boards virtual-m4 virtual-m33-dual virtual-rv32-dual
//@ manifest [tasks.worker]
//@ manifest loaded = true
//@ manifest stack = 768
//@ manifest uses = ["led0", "button0", "pin0", "console-input"]
//@ file tasks/worker.rs worker.rs
//@ show log fault restart pin exit
//@ press 100 button0
//@ type 200 hello\r
//@ for 400
//= worker: run 0 starts with 7 and [1, 2, 3]
//= worker Panic, Restart, at tasks/worker.rs:…: on purpose
//= worker: dropped
//= worker restart 1
//= worker: run 1 starts with 7 and [1, 2, 3]
//= worker StackOverflow, Restart, at tasks/worker.rs:…
//= worker: dropped
//= worker restart 2
//= worker: run 2 starts with 7 and [1, 2, 3]
//= led0 high
//= pin0 high
//= worker: lit true, high true, timed out true
//= button0 high
//= button0 low
//= worker: clicked
//= worker: read hello
//= worker exit
#![no_std]
#![no_main]

#[tussock::main]
fn main() {}
