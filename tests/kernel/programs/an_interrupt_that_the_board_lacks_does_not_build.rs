//! It has a program of its own, since rustc keeps quiet about names after another macro has failed.

//@ refused
//= @source: cannot find value `RADIO`…

#![no_std]
#![no_main]

#[tussock::handler(RADIO)] // source
fn radio() {}

#[tussock::main]
fn main() {}
