//! Assembles the toolchain and its image.
