//! Generates and compiles the wrappers of I/O, pthreads and libgomp, for the crate to embed.

mod io;
mod openmp;
mod pthreads;
mod table;

use std::env;
use std::path::PathBuf;

use pilothouse_wrap::{Compiler, generate};

fn main() {
    println!("cargo::rerun-if-changed=assets");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let flags = [
        // Else every process would have to load libgcc_s.
        "-fno-exceptions",
        // The loader's lazy binding needs more stack than a signal handler may have.
        "-Wl,-z,now",
        "-Wl,-z,noseparate-code",
        "-Wl,--as-needed",
        "-pthread",
        "-s",
    ];
    let compiler = Compiler {
        program: "cc".into(),
        flags: flags.map(Into::into).into(),
    };
    for description in [
        io::description(),
        pthreads::description(),
        openmp::description(),
    ] {
        let library = out.join(format!("{}.so", description.name));
        if let Err(error) = compiler.build(&generate(&description), &library) {
            panic!("{error}");
        }
    }
}
