//! Real programs, each built twice by its own means: plain, and with default settings.

use std::path::Path;
use std::process::Command;
use std::{fs, thread};

use pilothouse_tests::mpi::on_a_small_machine;
use pilothouse_tests::{Sandbox, binary, debian, sqlite};

use crate::measure::workplace;

pub const LAUNCHER: &str = "mpirun.openmpi -n 2 --bind-to hwthread --use-hwthread-cpus";

pub struct Application {
    pub name: &'static str,
    /// Puts the sources into a folder.
    fetch: fn(&Path),
    /// A script for that folder, in which `$build` is empty or our prefix.
    build: &'static str,
    /// It is split at blanks.
    command: &'static str,
    pub uses_mpi: bool,
    /// A script that prints what must be the same for both builds, and fails on a wrong result.
    /// The command's output is in `printed`.
    result: &'static str,
}

const LUA: Application = Application {
    name: "Lua",
    fetch: |into| debian::source("lua5.4", into),
    build: "$build make -C src lua 'CC=gcc -std=gnu99 -g' SYSCFLAGS=-DLUA_USE_LINUX SYSLIBS=-ldl \
              'AR=ar rc'",
    command: "src/lua ../calls.lua 80",
    uses_mpi: false,
    result: "cat printed",
};

const SQLITE: Application = Application {
    name: "SQLite",
    fetch: sqlite::amalgamation,
    build: "$build gcc -O2 -g -c sqlite3.c
            $build gcc -O2 -g -I. ../database.c sqlite3.o -lm -o database",
    command: "./database 800000",
    uses_mpi: false,
    result: "grep -x ok printed; cat printed",
};

const ZLIB: Application = Application {
    name: "zlib",
    fetch: |into| debian::source("zlib", into),
    build: "for i in $(seq 60); do cat ./*.c ChangeLog; done > text
            CFLAGS='-O2 -g' ./configure --static; $build make minigzip",
    command: "./minigzip -9 -c text",
    uses_mpi: false,
    result: "gzip -d < printed | cmp - text; cksum printed",
};

/// Those of levels 2 and 3 in double precision, with sizes up to the most that they take.
const BLAS: Application = Application {
    name: "BLAS testers",
    fetch: |into| debian::source("lapack", into),
    build: "cp make.inc.example make.inc
            $build make -C BLAS/SRC 'FFLAGS=-O2 -g -frecursive' double
            $build make -C BLAS/TESTING 'FFLAGS=-O2 -g -frecursive' xblat2d xblat3d
            for level in 2 3; do
              sed -E 's/^6( +NUMBER OF VALUES OF N)/9\\1/; s/^0 1 2 3 5 9 /&31 63 65 /' \
                BLAS/TESTING/dblat$level.in > $level.in
              echo \"BLAS/TESTING/xblat${level}d < $level.in\" >> testers
            done",
    command: "sh -e testers",
    uses_mpi: false,
    result: "grep -q FAIL dblat2.out dblat3.out && exit 1; grep PASSED dblat2.out dblat3.out",
};

const HPCC: Application = Application {
    name: "HPCC",
    fetch: |into| debian::source("hpcc", into),
    build: "cp hpl/setup/Make.Linux_PII_FBLAS hpl/Make.here
            $build make arch=here CC=mpicc.openmpi LINKER=mpicc.openmpi MPinc= MPlib= LAlib=-lblas \
              'F2CDEFS=-DAdd_ -DF77_INTEGER=int -DStringSunStyle' \
              'CCFLAGS=$(HPL_DEFS) -O2 -g -w -fcommon -DHPL_NO_MPI_DATATYPE'
            sed -E 's/^2( +Ps)/1\\1/; s/^1000( +Ns)/2000\\1/' _hpccinf.txt > hpccinf.txt",
    command: "./hpcc",
    uses_mpi: true,
    result: "grep -x Success=1 hpccoutf.txt; rm hpccoutf.txt",
};

const MUMPS: Application = Application {
    name: "MUMPS",
    fetch: |into| debian::source("mumps", into),
    build: "cp Make.inc/Makefile.debian.PAR Makefile.inc
            $build make -C PORD/lib OUTC='-o ' AR='ar r ' RANLIB=ranlib LIBEXT=.a 'CFLAGS=-O2 -g'
            $build make -C src d ORDERINGSF=-Dpord 'OPTF=-O2 -g -w -fallow-argument-mismatch' \
              'OPTC=-O2 -g'
            $build mpif90 -O2 -g -Iinclude ../cube.f90 -o cube lib/libdmumps.a \
              lib/libmumps_common.a PORD/lib/libpord.a -lscalapack-openmpi -llapack -lblas",
    // It checks its own solution.
    command: "./cube",
    uses_mpi: true,
    result: "cat printed",
};

/// Those whose names start with these words, or all for none.
pub fn named(words: &[String]) -> Vec<&'static Application> {
    let all = [&LUA, &SQLITE, &ZLIB, &BLAS, &HPCC, &MUMPS];
    let find = |word: &String| {
        let found = (all.iter()).find(|it| it.name.to_lowercase().starts_with(word));
        *found.unwrap_or_else(|| panic!("no program is called {word}"))
    };
    match words {
        [] => all.to_vec(),
        _ => words.iter().map(find).collect(),
    }
}

pub const PLAIN: &str = "plain";
pub const PROBED: &str = "probed";

pub struct Built<'a> {
    pub application: &'a Application,
    pub here: Sandbox,
}

impl Application {
    pub fn build(&self) -> Built<'_> {
        let here = workplace();
        let trees = [(PLAIN, ""), (PROBED, "pilothouse build --")];
        for (tree, _) in trees {
            (self.fetch)(&here.path(tree));
        }
        thread::scope(|scope| {
            for (tree, prefix) in trees {
                let (here, script) = (&here, self.build);
                scope.spawn(move || here.sh(&format!("cd {tree}; build='{prefix}'\n{script}")));
            }
        });
        let application = self;
        Built { application, here }
    }
}

impl Built<'_> {
    /// The plain build's command, after the words of `before`.
    pub fn plain(&self, before: &str) -> Command {
        let mut words = self.words(before);
        let mut command = self.command_in(PLAIN, words.next().expect("a program").as_ref());
        command.args(words);
        command
    }

    /// The other's, under `pilothouse run` with `options`, into a fresh `run`.
    pub fn recorded(&self, options: &str, before: &str) -> Command {
        let _ = fs::remove_dir_all(self.here.path("run"));
        let mut command = self.command_in(PROBED, binary());
        command.args(format!("run --quiet -o ../run {options} --").split_whitespace());
        command.args(self.words(before));
        command
    }

    /// Follows an execution of each.
    pub fn assert_same_results(&self) {
        let script = self.application.result;
        let [plain, probed] = [PLAIN, PROBED].map(|it| self.here.sh(&format!("cd {it}; {script}")));
        assert_eq!(plain, probed);
    }

    fn words<'a>(&'a self, before: &'a str) -> impl Iterator<Item = &'a str> {
        let launcher = self.application.uses_mpi.then_some(LAUNCHER);
        [before, launcher.unwrap_or(""), self.application.command]
            .into_iter()
            .flat_map(str::split_whitespace)
    }

    fn command_in(&self, tree: &str, program: &Path) -> Command {
        let folder = self.here.path(tree);
        let printed = fs::File::create(folder.join("printed")).expect("a new file");
        let mut command = Command::new(program);
        on_a_small_machine(&mut command);
        command.current_dir(folder).stdout(printed);
        command
    }
}
