//! `pilothouse instrument`, and its copies under the plain compilers.

use pilothouse_tests::Sandbox;
use pilothouse_tests::builds::{MAIN_C, MAIN_F90, TOOLS_F90, WORK_H};

const WORK: &str = "#include \"work.h\"
#define NEXT(n) ((n) + 1)
/* One more than n. */
int work(int n) {
  return NEXT(n);
}
";

const MAKEFILE: &str = "CPPFLAGS = -Iinclude
all: c fortran
c: main.o lib/work.o
\t$(CC) $(CFLAGS) $^ -o $@
fortran: tools.o driver.o
\tgfortran $(FFLAGS) $^ -o $@
%.o: %.f90
\tgfortran $(FFLAGS) -c $<
";

const INSTRUMENT: &str = "pilothouse instrument 'my tree' -o copy --select all";

fn tree() -> Sandbox {
    let sandbox = Sandbox::default();
    for (name, text) in [
        ("main.c", MAIN_C),
        ("lib/work.c", WORK),
        ("include/work.h", WORK_H),
        ("driver.f90", MAIN_F90),
        ("tools.f90", TOOLS_F90),
        ("Makefile", MAKEFILE),
    ] {
        sandbox.write(&format!("my tree/{name}"), text);
    }
    sandbox
}

#[test]
fn a_copy_builds_through_its_own_makefile() {
    let sandbox = tree();
    sandbox.sh("make -C 'my tree'");
    let original = sandbox.files("my tree");
    sandbox.sh(INSTRUMENT);
    let text = sandbox.sh("cat copy/lib/work.c");
    for kept in ["/* One more than n. */", "NEXT(n);", "#include \"work.h\""] {
        assert!(text.contains(kept), "{text}");
    }
    for (make, flags) in [
        ("make", "$(pilothouse flags)"),
        (
            "make -B CC=clang",
            "$(pilothouse flags) -g -pipe -Wall -Werror",
        ),
        ("make -B", "$(pilothouse flags) -O2 -flto"),
        (
            "pilothouse build --select all -- make -B",
            "$(pilothouse flags)",
        ),
        ("make -B", "$(pilothouse flags --static) -static"),
    ] {
        sandbox.sh(&format!(
            "cd copy; {make} CFLAGS=\"{flags}\" FFLAGS=\"{flags}\""
        ));
        for (program, file, line) in [("c", "lib/work.c", 4), ("fortran", "tools.f90", 3)] {
            let report = sandbox.assert_counts_work(&format!("copy/{program}"));
            let work = report.region("procedure", "work");
            assert!(work["file"].as_str().unwrap().ends_with(file), "{work}");
            assert_eq!(work["line"], line);
        }
    }
    assert!(sandbox.files("my tree") == original);
}

#[test]
fn the_flags_offer_the_header_and_the_module() {
    let sandbox = tree();
    let timed = "pilothouse_begin(\"own\"); pilothouse_end(\"own\");\n  return";
    let work = format!("#include <pilothouse.h>\n{}", WORK.replace("return", timed));
    sandbox.write("my tree/lib/work.c", work);
    let timed = "call pilothouse_begin('own')\n call pilothouse_end('own')\n  end subroutine";
    let tools = TOOLS_F90.replace("contains", "use pilothouse\ncontains");
    sandbox.write("my tree/tools.f90", tools.replace("end subroutine", timed));
    sandbox.sh(&format!(
        "{INSTRUMENT}; flags=$(pilothouse flags); make -C copy CFLAGS=\"$flags\" FFLAGS=\"$flags\""
    ));
    for program in ["copy/c", "copy/fortran"] {
        assert_eq!(sandbox.assert_counts_work(program).count("user", "own"), 3);
    }
}

#[test]
fn flags_come_from_the_compilation_database_or_the_command_line() {
    let sandbox = tree();
    let work = format!("#ifndef READY\n#error not ready\n#endif\n{WORK}");
    sandbox.write("my tree/lib/work.c", work);
    let said = sandbox.sh_stderr(INSTRUMENT, 0);
    assert!(said.contains("lib/work.c is unchanged") && said.contains("not ready"));
    assert!(said.contains("flags after `--`"), "{said}");
    let build = "make -C copy c CFLAGS=\"-DREADY $(pilothouse flags)\"";
    sandbox.sh(&format!("rm -r copy; {INSTRUMENT} -- -DREADY; {build}"));
    sandbox.assert_counts_work("copy/c");

    let database = serde_json::json!([{
        "directory": sandbox.path("my tree/build"),
        "file": "../lib/work.c",
        "command": "gcc -DREADY -I '../include' -MD -MF w.d -save-temps -o w.o -c ../lib/work.c",
    }]);
    sandbox.write("my tree/build/compile_commands.json", database.to_string());
    let original = sandbox.files("my tree");
    sandbox.sh(&format!("rm -r copy; {INSTRUMENT}; {build}"));
    sandbox.assert_counts_work("copy/c");
    assert!(sandbox.files("my tree") == original);

    sandbox.write("my tree/build/compile_commands.json", "[\n{\"file\": ");
    let said = sandbox.sh_stderr(&format!("rm -r copy; {INSTRUMENT}"), 1);
    assert!(said.contains("compile_commands.json:2"), "{said}");
}

#[test]
fn old_fortran_is_read_with_the_makefile_s_line_length() {
    let sandbox = Sandbox::default();
    let far = " ".repeat(70);
    let text = format!(
        "      K = 0\r\n      DO 10 I = 0, 2\r\n   10 CALL WORK(I,{far}K)\r\n      PRINT *, K\r\n      \
         END\r\n      SUBROUTINE WORK(N, K)\r\n      INCLUDE 'body.f'\r\n      END"
    );
    sandbox.write("my tree/old.f77", text);
    sandbox.write("my tree/body.f", "      K = K + N + 1\n");
    let makefile = "all:\n\t$(FC) -std=legacy -ffixed-line-length-132 -x f77 old.f77\n";
    sandbox.write("my tree/Makefile", makefile);
    sandbox.sh(&format!(
        "{INSTRUMENT}; make -C copy FC=\"gfortran $(pilothouse flags)\""
    ));
    sandbox.assert_counts_work("copy/a.out");
}

#[test]
fn the_safety_net_checks_a_copy_behind_a_chain_of_modules() {
    let sandbox = tree();
    sandbox.write("my tree/a.f90", "module a\n  use b\nend\n");
    sandbox.write("my tree/b.f90", "module b\n  use tools\nend\n");
    let user =
        "subroutine fussed\n  use a\n  call work(1, k)\nend\nsubroutine fine\n  print *\nend\n";
    sandbox.write("my tree/0.f90", user);
    // It gets as far as objecting to a probe only once the real compiler has accepted the file.
    let fussy = r#"#!/bin/sh
        "$REAL" "$@" || exit
        for last; do :; done
        ! sed -n '/subroutine fussed/,/^end/p' "$last" 2> /dev/null | grep -q pilothouse"#;
    sandbox.write("fussy/gfortran", fussy);
    let script = format!(
        "chmod +x fussy/gfortran
         REAL=$(command -v gfortran) PATH=$PWD/fussy:$PATH PILOTHOUSE_STRICT=0 {INSTRUMENT}"
    );
    let said = sandbox.sh_stderr(&script, 0);
    assert!(said.contains("0.f90:1: `fussed` has no probes"), "{said}");
    assert!(said.contains("probed 5 of 6 procedures"), "{said}");
}

#[test]
fn links_and_modes_are_kept_and_never_lead_back_to_the_original() {
    let sandbox = tree();
    let found = sandbox.sh(&format!(
        "cd 'my tree'; ln -s main.c near; ln -s \"$PWD/lib\" whole; ln -s ../outside far
         ln -s . ring; install -m 755 /dev/null script; mkfifo pipe.c; cd ..
         {INSTRUMENT}; test -x copy/script
         readlink copy/near copy/whole copy/far | sed \"s|$(pwd -P)|TOP|\""
    ));
    assert_eq!(found, "main.c\nTOP/copy/lib\nTOP/outside\n");
    sandbox.sh("cd 'my tree'; pilothouse instrument . -o inside; test ! -e inside/inside");
}

#[test]
fn nothing_is_written_when_something_is_wrong() {
    let sandbox = tree();
    sandbox.write("empty/README", "");
    sandbox.write("bad/a.c", "void f(void) {\n#pragma pilothouse end(x)\n}\n");
    let before = sandbox.files("");
    for (arguments, message) in [
        ("'my tree' -o 'my tree'", "already exists"),
        ("'my tree' -o empty", "already exists"),
        ("gone -o copy", "gone: No such file"),
        ("empty -o copy", "no C or Fortran source"),
        ("bad/a.c -o copy", "is a file"),
        ("bad -o copy", "a.c:2"),
    ] {
        let said = sandbox.sh_stderr(&format!("pilothouse instrument {arguments}"), 1);
        assert!(said.contains(message), "{said}");
        assert!(sandbox.files("") == before && !sandbox.path("copy").exists());
    }
}
