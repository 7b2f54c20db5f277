//! Real builds, with the toolchain that `./dev setup` made.

mod bad_input;
mod builds;
mod cache;
mod fixture;
mod isolation;
