//! Takes builds and virtual boards from a server.
