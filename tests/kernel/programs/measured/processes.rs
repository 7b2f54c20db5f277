//@ manifest [tasks]
//@ manifest ping.loaded = true
//@ manifest pong.loaded = true
//@ manifest [channels]
//@ manifest there = { type = "u32", from = "ping", to = "pong" }
//@ manifest back = { type = "u32", from = "pong", to = "ping" }
//@ file tasks/ping.rs ping.rs
//@ file tasks/pong.rs pong.rs
//@ file tasks/mark/mod.rs mark.rs
#![no_std]
#![no_main]

#[tussock::main]
fn main() {}
