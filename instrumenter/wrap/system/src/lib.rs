//! The wrappers of I/O, pthreads and libgomp. They are built with Pilothouse, so `run` needs no
//! compiler.

use std::path::PathBuf;

use pilothouse_probe_kit::{CacheError, cached_file};

pub fn io() -> Result<PathBuf, CacheError> {
    let library = include_bytes!(concat!(env!("OUT_DIR"), "/io.so"));
    cached_file("libpilothouse-io.so", library)
}

pub fn openmp() -> Result<PathBuf, CacheError> {
    let library = include_bytes!(concat!(env!("OUT_DIR"), "/openmp.so"));
    cached_file("libpilothouse-openmp.so", library)
}

pub fn pthreads() -> Result<PathBuf, CacheError> {
    let library = include_bytes!(concat!(env!("OUT_DIR"), "/pthreads.so"));
    cached_file("libpilothouse-pthreads.so", library)
}
