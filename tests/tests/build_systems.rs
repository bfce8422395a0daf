//! Make, CMake, autotools and Meson, with their files unedited.

use pilothouse_tests::Sandbox;
use pilothouse_tests::builds::project;

const BUILD: &str = "pilothouse build --select all --";

const MAKEFILE: &str = "FC = gfortran
all: c fortran
c: main.o work.o
\t$(CC) $^ -o $@
fortran: driver.o tools.o
\t$(FC) $^ -o $@
driver.o: tools.o
%.o: %.f90
\t$(FC) -c $<
";

const CMAKE_LISTS: &str = "cmake_minimum_required(VERSION 3.20)
project(sample C Fortran)
include(CheckFunctionExists)
check_function_exists(printf HAVE_PRINTF)
check_function_exists(no_such_function HAVE_NOTHING)
if(NOT HAVE_PRINTF OR HAVE_NOTHING)
  message(FATAL_ERROR \"a check went wrong\")
endif()
add_library(work SHARED work.c)
add_executable(c main.c)
target_link_libraries(c work)
add_library(tools STATIC tools.f90)
add_executable(fortran driver.f90)
target_link_libraries(fortran tools)
";

fn with(name: &str, text: &str) -> Sandbox {
    let sandbox = project();
    sandbox.write(name, text);
    sandbox
}

#[track_caller]
fn assert_both_count(sandbox: &Sandbox, folder: &str) {
    sandbox.assert_counts_work(&format!("{folder}/c"));
    sandbox.assert_counts_work(&format!("{folder}/fortran"));
}

#[test]
fn make_under_build_in_parallel() {
    for compilers in [
        "",
        "CC=clang",
        "CC=mpicc FC=mpif90",
        "CC=$(command -v gcc) FC=$(command -v gfortran)",
        "CC=$(command -v clang) FC=$(command -v mpif90)",
        "CC='pilothouse cc gcc'",
    ] {
        let sandbox = with("Makefile", MAKEFILE);
        let said = sandbox.sh_stderr(&format!("{BUILD} make -j4 {compilers}"), 0);
        let summary = "probed 4 of 4 procedures in 4 files";
        assert!(said.contains(summary), "{compilers}: {said}");
        assert_eq!(sandbox.sh("ls -A .tmp"), "");
        assert_both_count(&sandbox, ".");
    }
}

#[test]
fn build_returns_the_status_and_says_when_it_did_nothing() {
    let sandbox = with("Makefile", MAKEFILE);
    let said = sandbox.sh_stderr(&format!("make; {BUILD} make"), 0);
    assert!(said.contains("nothing was instrumented") && said.contains("make clean"));
    let configure = format!("{BUILD} sh -c 'cp work.c try.c; cc -c try.c; rm try.c'");
    assert!(sandbox.sh_stderr(&configure, 0).contains("nothing was"));
    sandbox.sh_stderr(&format!("{BUILD} sh -c 'exit 7'"), 7);
    sandbox.sh_stderr("pilothouse build", 2);
    let said = sandbox.sh_stderr(&format!("{BUILD} no-such-make"), 1);
    assert!(said.contains("cannot start `no-such-make`"), "{said}");
}

#[test]
fn the_summary_counts_a_file_once_and_names_cxx() {
    let sandbox = project();
    sandbox.write("extra.cpp", "int extra() { return 1; }\n");
    let compiles = "cc -c work.c; cc -c -fPIC work.c -o shared.o; c++ -c extra.cpp";
    let said = sandbox.sh_stderr(&format!("{BUILD} sh -c '{compiles}'"), 0);
    let summary = "1 of 1 procedure in 1 file\n  extra.cpp is unchanged: C++ gets no probes\n";
    assert!(said.contains(summary), "{said}");
    let said = sandbox.sh_stderr(&format!("{BUILD} c++ -c extra.cpp"), 0);
    assert!(said.contains("nothing was instrumented"), "{said}");
}

#[test]
fn a_build_may_run_what_it_has_built_with_a_sanitizer() {
    let script = format!("{BUILD} sh -c 'gcc -fsanitize=address main.c work.c && ./a.out'");
    assert_eq!(project().sh(&script), "6\n");
}

#[test]
fn cmake_with_a_launcher() {
    let sandbox = with("CMakeLists.txt", CMAKE_LISTS);
    sandbox.sh("launcher='pilothouse;cc;--select;all'
        cmake -B out -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo \
          -DCMAKE_C_COMPILER_LAUNCHER=$launcher -DCMAKE_Fortran_COMPILER_LAUNCHER=$launcher
        ninja -C out");
    assert_both_count(&sandbox, "out");
    let again = sandbox.sh("ninja -C out; touch work.h; ninja -C out");
    assert!(again.contains("no work to do") && again.contains("work.c.o"));
}

#[test]
fn cmake_with_shims_as_one_word_compilers() {
    let sandbox = with("CMakeLists.txt", CMAKE_LISTS);
    sandbox.sh("pilothouse build --select all --shims 'my shims'
        CC=$PWD/'my shims/gcc' FC=$PWD/'my shims/gfortran' cmake -B out
        make -C out -j4");
    assert_both_count(&sandbox, "out");
    let said = sandbox.sh_stderr("pilothouse build --shims out", 1);
    assert!(said.contains("holds other files"), "{said}");
}

#[test]
fn cmake_that_was_configured_without_pilothouse() {
    let sandbox = with("CMakeLists.txt", CMAKE_LISTS);
    sandbox.sh(&format!("cmake -B out; {BUILD} cmake --build out -j4"));
    assert_both_count(&sandbox, "out");
}

#[test]
fn autotools_with_libtool() {
    let sandbox = with(
        "configure.ac",
        "AC_INIT([sample], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_CONFIG_HEADERS([config.h])\n\
         AC_PROG_CC\nLT_INIT\nAC_CHECK_FUNCS([printf no_such_function])\nAC_CHECK_SIZEOF([long])\n\
         AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
    );
    sandbox.write(
        "Makefile.am",
        "lib_LTLIBRARIES = libwork.la\nlibwork_la_SOURCES = work.c\nbin_PROGRAMS = c alone\n\
         c_SOURCES = main.c\nc_LDADD = libwork.la\n\
         alone_SOURCES = main.c\nalone_LDADD = libwork.la\nalone_LDFLAGS = -all-static\n",
    );
    sandbox.sh(&format!(
        "autoreconf -i; mkdir plain out; (cd plain; ../configure > said)
         cd out; {BUILD} ../configure > said; diff said ../plain; diff config.h ../plain
         {BUILD} make -j4"
    ));
    sandbox.assert_counts_work("out/c");
    sandbox.assert_counts_work("out/alone");
}

#[test]
fn meson() {
    let sandbox = with(
        "meson.build",
        "project('sample', 'c', 'fortran', default_options: ['werror=true'])\n\
         assert(not meson.get_compiler('c').has_function('no_such_function'))\n\
         assert(not meson.get_compiler('c').has_argument('-Wno-such-warning'))\n\
         executable('c', 'main.c', link_with: shared_library('work', 'work.c'))\n\
         executable('fortran', 'driver.f90', 'tools.f90')\n",
    );
    sandbox.sh(&format!("{BUILD} meson setup out; {BUILD} ninja -C out"));
    assert_both_count(&sandbox, "out");
    sandbox.sh("export PILOTHOUSE_SELECT=all
        CC='pilothouse cc clang' FC='pilothouse cc gfortran' meson setup named; ninja -C named");
    assert_both_count(&sandbox, "named");
}

#[test]
fn files_of_one_name_in_a_recursive_build_stay_apart() {
    let sandbox = Sandbox::default();
    for folder in ["a", "b"] {
        sandbox.write(
            &format!("{folder}/u.c"),
            "static int h(void) { return 0; }\nint NAME(void) { return h(); }\n",
        );
    }
    sandbox.write(
        "main.c",
        "int a(void), b(void);\nint main(void) { return a() + b() + b(); }\n",
    );
    sandbox.sh(
        "for d in a b; do (cd $d; pilothouse cc --select all gcc -c -DNAME=$d u.c); done
         gcc main.c a/u.o b/u.o; pilothouse run -o run -- ./a.out",
    );
    let report = sandbox.report("run");
    let statics = report
        .regions("procedure")
        .filter(|region| region["name"] == "h");
    let mut found: Vec<_> = statics
        .map(|region| format!("{} {}", region["file"], region["count"]))
        .collect();
    found.sort();
    assert_eq!(found, ["\"a/u.c\" 1", "\"b/u.c\" 2"]);
    assert!(sandbox.ok("graph a.out").contains("\"b/u.c\""));
}
