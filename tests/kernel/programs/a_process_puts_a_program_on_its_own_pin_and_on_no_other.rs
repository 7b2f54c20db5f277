//@ boards virtual-m4 virtual-m33-dual virtual-rv32-dual
//@ manifest [tasks.installer]
//@ manifest uses = ["pin0", "led0"]
//@ manifest grants = 4096
//@ file tasks/installer.rs installer.rs
//@ show log fault
//@ for 600
//= installer: a constant read past its statics: refused at 2
//= installer: an LED that is not its own: refused at 1
//= installer: the first has counted 6
//= installer: the second has added 100 for each rise: 306
//= installer Budget, End, at ?:0: its eBPF program failed: it has used up its budget of 10000 instructions…
//= installer: nothing runs once it is detached: 306
//= installer Memory, Restart, at …
//= installer: nothing runs after a restart: 0
#![no_std]
#![no_main]

#[tussock::main]
fn main() {}
