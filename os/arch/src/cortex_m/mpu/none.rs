//! A core without an MPU.

use core::ops::Range;

use crate::Permission;

pub struct Regions;

pub const CLOSED: Regions = Regions;

pub fn protect_flash(_: usize, _: usize) {}
pub fn open(_: &mut Regions, _: usize, _: Range<usize>, _: usize, _: Permission) {}
pub fn load(_: &Regions) {}
