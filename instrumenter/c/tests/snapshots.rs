//! A few lines of C, beside what comes out.

mod common;

use std::fmt::Write;

use common::{run, selecting};
use expect_test::{Expect, expect};
use pilothouse_format::unit::{ConstructKind, Probe, Unit};
use pilothouse_plan::Select;

enum Show {
    /// The readable copy of text that has no macros.
    Probes,
    /// The readable copy of this original.
    CopyOf(&'static str),
    Unit(Select),
}

fn check(show: Show, preprocessed: &str, expected: Expect) {
    let (select, original) = match show {
        Show::Probes => (Select::All, Some(preprocessed)),
        Show::CopyOf(original) => (Select::All, Some(original)),
        Show::Unit(select) => (select, None),
    };
    let (text, unit) = run(
        &selecting(select),
        preprocessed.as_bytes(),
        original.map(str::as_bytes),
    );
    expected.assert_eq(&match (text, original) {
        (Err(diagnostics), _) => diagnostics.iter().map(|one| format!("{one}\n")).collect(),
        (Ok(text), Some(_)) => without_keys(&String::from_utf8_lossy(&text)),
        (Ok(_), None) => outline(&unit),
    });
}

/// Also drops the two lines that include the header, and the macros' prefix.
fn without_keys(text: &str) -> String {
    let text = text
        .splitn(3, '\n')
        .last()
        .unwrap_or_default()
        .replace("PILOTHOUSE_", "");
    let mut parts = text.split("0x");
    let first = parts.next().unwrap_or_default().to_owned();
    let text = parts.fold(first, |all, part| {
        all + "K" + &part[part.find('L').expect("a key") + 1..]
    });
    text.lines()
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect()
}

fn outline(unit: &Unit) -> String {
    let probe = |probe: &Probe| match probe {
        Probe::None | Probe::TooSmall => String::new(),
        Probe::Probed(_) => " *".to_owned(),
        other => format!(" {other:?}"),
    };
    let mut text = unit.unprobed.clone().unwrap_or_default();
    for procedure in &unit.procedures {
        let file = &unit.files[procedure.span.file as usize].path;
        let (line, local) = (
            procedure.span.line,
            if procedure.local { " local" } else { "" },
        );
        let _ = writeln!(
            text,
            "{}{local} {file}:{line}{}",
            procedure.symbol,
            probe(&procedure.probe)
        );
        let mut depths: Vec<usize> = Vec::new();
        for construct in &procedure.constructs {
            let depth = construct
                .parent
                .map_or(1, |parent| depths[parent as usize] + 1);
            depths.push(depth);
            let kind = match &construct.kind {
                ConstructKind::Call(callee) if callee.indirect => "(?)".to_owned(),
                ConstructKind::Call(callee) => format!("({})", callee.symbols.join("|")),
                ConstructKind::Arm {
                    falls_through: true,
                    ..
                } => ": falls through".to_owned(),
                ConstructKind::Arm { default: true, .. } => ": otherwise".to_owned(),
                ConstructKind::Arm { .. } | ConstructKind::Label => ":".to_owned(),
                ConstructKind::Jump(jump) => format!(" {jump:?}"),
                _ => String::new(),
            };
            let indent = "  ".repeat(depth);
            let _ = writeln!(
                text,
                "{indent}{}{kind}{}",
                construct.name,
                probe(&construct.probe)
            );
        }
    }
    text
}

const ALL: Show = Show::Unit(Select::All);

#[test]
fn procedures_outer_loops_and_calls() {
    check(
        Show::Probes,
        "int f(int n) {
  int x = g(n) + 1;
  while (n--)
    for (;;) h(g(x));
  return g(x);
}",
        expect![[r#"
            int f(int n) { REGION(1, K);
              int x = CALL(2, K, g(n)) + 1;
              { REGION(3, K); while (n--)
                for (;;) { REGION(5, K); h(CALL(4, K, g(x))); } }
              { REGION(6, K); return g(x); }
            }
        "#]],
    );
}

#[test]
fn a_store_stays_with_its_call() {
    check(
        Show::Probes,
        "void f(int *a, int x) {
  if ((a[x] = (int)g())) x = x ? g() : 0;
  a[x] = x ? g() : 0;
}",
        expect![[r#"
            void f(int *a, int x) { REGION(1, K);
              if ((CALL(2, K, a[x] = (int)g()))) x = x ? CALL(3, K, g()) : 0;
              a[x] = x ? g() : 0;
            }
        "#]],
    );
}

#[test]
fn what_is_not_evaluated_or_is_folded_takes_no_probe() {
    check(
        Show::Probes,
        "void f(int x) {
  static int n = g(1);
  x = sizeof g(2) + __builtin_constant_p(g(3)) + sqrt(4) + strlen(\"five\");
  switch (x) { case g(6): ; }
}",
        expect![[r#"
            void f(int x) { REGION(1, K);
              static int n = g(1);
              x = sizeof g(2) + __builtin_constant_p(g(3)) + sqrt(4) + strlen("five");
              switch (x) { case g(6): ; }
            }
        "#]],
    );
}

#[test]
fn a_loops_probe_stands_outside_its_pragmas() {
    check(
        Show::Probes,
        "void f(int n) {
#pragma omp parallel for collapse(2)
  for (int i = 0; i < g(n); i++)
    for (int j = 0; j < n; j++) {
      g(i);
#pragma omp atomic
      n += g(j);
    }
}",
        expect![[r#"
            void f(int n) { REGION(1, K);{ REGION(6, K);
            { OPENMP_REGION(2, K); _Pragma("omp parallel firstprivate(__pilothouse_2)")  { OPENMP_REGION(3, K);  { {  { OPENMP_REGION(5, K); _Pragma("omp for collapse(2) nowait")  /* pragma omp parallel for collapse(2) */
              for (int i = 0; i < g(n); i++)
                for (int j = 0; j < n; j++) {
                  { REGION(7, K); g(i); }
            #pragma omp atomic
                  n += g(j);
                } } } { OPENMP_REGION(4, K); OPENMP_IF_TIMED(2) { _Pragma("omp barrier") } } } } } }
            }
        "#]],
    );
}

#[test]
fn a_cycle_of_tail_calls_leaves_first() {
    check(
        Show::Probes,
        "int f(int n) {
  if (n < 2) return g(n);
  return f(n - 1);
}
int fib(int n) { return fib(n - 1) + fib(n - 2); }
_Noreturn void fail(int n) { fail(n); }",
        expect![[r#"
            int f(int n) { ENTER(1, K);
              if (n < 2) { EXIT_ON_LEAVING(4, 1); { REGION(2, K); return g(n); } }
              { { EXIT_ON_LEAVING(3, 1); } { return f(n - 1); } }
            EXIT(1); }
            int fib(int n) { REGION(5, K); return CALL(6, K, fib(n - 1)) + CALL(7, K, fib(n - 2)); }
            _Noreturn void fail(int n) { REGION(8, K); { REGION(9, K); fail(n); } }
        "#]],
    );
}

#[test]
fn a_jump_ends_the_regions_that_it_leaves() {
    check(
        Show::Probes,
        "void f(int n) {
#pragma pilothouse begin(a)
  while (n) {
    if (n > 1) break;
    return;
  }
#pragma pilothouse end(a) // done
}",
        expect![[r#"
            void f(int n) { REGION(1, K);
            BEGIN(K); /* pragma pilothouse begin(a) */
              { REGION(2, K); while (n) {
                if (n > 1) break;
                { END_ON_LEAVING(3, K); EXIT_ON_LEAVING(4, 2); return; }
              } }
            END(K); /* pragma pilothouse end(a) */ // done
            }
        "#]],
    );
}

#[test]
fn the_runtime_hears_of_second_returns_and_endings() {
    check(
        Show::Probes,
        "static void _exit(int);
void f(void) {
  if (_setjmp(0)) _Exit(1);
  execv(0, 0);
  _exit(2);
}",
        expect![[r#"
            static void _exit(int);
            void f(void) { REGION(1, K); MARK(2);
              if (RETURNS_TWICE(3, 2, _setjmp(0))) EXITS(_Exit(1));
              EXECUTES(4, execv(0, 0));
              { REGION(5, K); _exit(2); }
            }
        "#]],
    );
}

#[test]
fn a_copy_keeps_macros_and_comments() {
    check(
        Show::CopyOf(
            "#define EACH(i) for (i = 0; i < N; i++)
MAKE(a)
int f(int i) BEGIN /* caf\u{e9} */
  EACH(i) CHECK(g(i),
                h(i));
  return MAX(g(1), 2) + g(N);
END",
        ),
        "
void a(void) { g(0); }
int f(int i) {
  for (i = 0; i < 9; i++) do { if (g(i) != h(i)) return 1; } while (0)
                     ;
  return (g(1) > 2 ? g(1) : 2) + g(9);
}",
        expect![[r#"
            #define EACH(i) for (i = 0; i < N; i++)
            MAKE(a)
            int f(int i) BEGIN REGION(1, K); /* café */
              { REGION(2, K); EACH(i) CHECK(g(i),
                            h(i)); }
              return MAX(g(1), 2) + CALL(3, K, g(N));
            END
        "#]],
    );
}

#[test]
fn a_copy_opens_nothing_that_another_configuration_would_not_close() {
    check(
        Show::CopyOf(
            "void f(int n) {
#ifdef UP
  while (n++) {
#else
  while (n--) {
#endif
    g();
  }
#ifdef _OPENMP
#pragma omp parallel for
#endif
  for (;;) ;
}",
        ),
        "void f(int n) {\n\n\n\n  while (n--) {\n\n    g();\n  }\n\n\n\n  for (;;) ;\n}",
        expect![[r#"
            void f(int n) { REGION(1, K);
            #ifdef UP
              while (n++) {
            #else
              while (n--) {
            #endif
                { REGION(2, K); g(); }
              }
            #ifdef _OPENMP
            #pragma omp parallel for
            #endif
              for (;;) ;
            }
        "#]],
    );
}

#[test]
fn the_region_graph() {
    check(
        ALL,
        "int f(int n) {
again:
  for (a(); b(); ) {
    if (c()) continue; else if (n) break; else goto again;
    while (n) do { if (n) break; } while (0);
  }
  switch (d(e())) { case 1: case 2: n++; default: n--; break; case 3: return 1; }
}",
        expect![[r#"
            f a.c:1 *
              again:
              for *
                a(a) *
                b(b) *
                if
                  c(c) *
                  if:
                    continue Continue(1)
                  if:
                    break Break(1)
                  else: otherwise
                    goto Goto(["again"])
                while
                  do
                    do: otherwise
                      if
                        if:
                          break Break(13)
              switch
                e(e) *
                d(d) *
                case: falls through
                default: otherwise
                  break Break(18)
                case:
                  return Return
        "#]],
    );
}

#[test]
fn callees() {
    check(
        ALL,
        "typedef int T, function(int);
function direct, other;
int renamed(int) __asm__(\"\" \"real\"), second(int) __attribute__((alias(\"first\")));
int (*pointer)(int);
static void f(struct s *s, int parameter(int)) {
  int inner(void) { return (T)(1); }
  T (*local)(int) = direct;
  (*direct)(1), renamed(2), second(3), undeclared(), inner();
  pointer(4), (*local)(5), parameter(6), s->table[7].member(8), direct(9)(10);
  _Generic(s, int: direct, default: other)(11);
}",
        expect![[r#"
            f local a.c:5 *
              direct(direct) *
              renamed(real) *
              second(first) *
              undeclared(undeclared) *
              inner(f::inner) *
              pointer(?) *
              local(?) *
              parameter(?) *
              member(?) *
              direct(direct) *
              (pointer)(?) *
              _Generic(direct|other) *
            f::inner local a.c:6 *
              return Return
        "#]],
    );
}

#[test]
fn system_macros_are_the_users_code_and_system_functions_are_not() {
    check(
        ALL,
        "# 1 \"/usr/include/s.h\" 1 3 4
static int theirs(void) { return g(); }
# 2 \"a.c\" 2
# 1 \"odd \\\"name\\\"\\\\.h\" 1
static inline int mine(void) { return
# 1 \"odd \\\"name\\\"\\\\.h\" 3 4
 theirs()
# 1 \"odd \\\"name\\\"\\\\.h\"
; }
# 3 \"a.c\" 2
#define KEPT_BY_G3 {
int main() {}",
        expect![[r#"
            mine local odd "name"\.h:1 *
              theirs(theirs) *
              return Return
            main a.c:4 *
        "#]],
    );
}

#[test]
fn what_a_probe_would_break_says_why() {
    check(
        ALL,
        "__attribute__((naked)) void bare(void) { g(); }
void start(void) { pilothouse_begin(\"t\"); }
void toggle(int on) { if (on) start(); else pilothouse_end(\"t\"); }
void f(void *p) {
  goto in;
  while (1) in: g((int[]){1});
  while (1) goto *p;
  while (_setjmp(p)) ;
  out: p = &&out;
}
void broken(void) { int x y; }",
        expect![[r#"
            bare a.c:1 Unsafe("it is `naked`")
              g(g)
            start a.c:2 Unsafe("a region of the user's own is begun or ended in it, but not both")
              pilothouse_begin(pilothouse_begin)
            toggle a.c:3 Unsafe("a region of the user's own is begun or ended in it, but not both")
              if
                if:
                  start(start) Unsafe("a region of the user's own is begun or ended in it, but not both")
                else: otherwise
                  pilothouse_end(pilothouse_end)
            f a.c:4 *
              goto Goto(["in"])
              while Unsafe("a jump enters it from outside")
                in:
                g(g) Unsafe("a compound literal or a returned structure in it would not live long enough")
              while Unsafe("a computed `goto` may leave it")
                goto Goto([])
              while Unsafe("it holds a call that can return twice, such as `setjmp`")
                _setjmp(_setjmp)
              out:
            broken a.c:11 Unsafe("line 11 could not be parsed")
        "#]],
    );
}

#[test]
fn auto_goes_by_the_shape_of_the_code() {
    check(
        Show::Unit(Select::Auto),
        "int length(char *s) { int n = 0; while (*s++) n++; return n; }
static inline void scale(double *x, int n) { for (int i = 0; i < n; i++) x[i] *= 2; }
void axpy(double *x, int n) { for (int i = 0; i < n; i++) x[i] += 1; }
void sieve(char *p, int n) { for (int i = 2; i < n; i++) for (int j = i; j < n; j += i) p[j] = 1; }
void step(double *x) { axpy(x, 9); }
void rarely(double *x) { if (!x) axpy(x, 9); }
void load(char *p) { read(0, p, 9); }
static void once(int n) { while (n > 1) n = n % 2 ? 3 * n + 1 : n / 2; }
void *worker(void *p) { while (p) p = next(p); }
int main() {
  length(0); once(7); elsewhere(); start_timer(); pthread_create(0, 0, &worker, 0);
  while (1) { step(0); length(0); elsewhere(); }
}",
        expect![[r#"
            length a.c:1
              while
              return Return
            scale local a.c:2
              for
            axpy a.c:3 *
              for
            sieve a.c:4 *
              for
                for
            step a.c:5 *
              axpy(axpy)
            rarely a.c:6
              if
                if:
                  axpy(axpy)
            load a.c:7 *
              read(read) *
            once local a.c:8 *
              while
            worker a.c:9 *
              while
                next(next)
            main a.c:10 *
              length(length) *
              once(once)
              elsewhere(elsewhere) *
              start_timer(start_timer)
              pthread_create(pthread_create) *
              while *
                step(step)
                length(length)
                elsewhere(elsewhere)
        "#]],
    );
}

#[test]
fn auto_leaves_a_long_function_that_only_branches() {
    let lines = "  n = n << 7 | 1;\n".repeat(100);
    check(
        Show::Unit(Select::Auto),
        &format!("void decode(int n) {{\n{lines}}}\nvoid act(int n) {{\n{lines}  step(n);\n}}"),
        expect![[r#"
            decode a.c:1
            act a.c:103 *
              step(step)
        "#]],
    );
}

#[test]
fn unreadable_directives() {
    check(
        ALL,
        "#pragma pilothouse begin(outside)
void f(int n) {
#pragma pilothouse Begin(a)
#pragma pilothouse start(a)
#pragma pilothouse
#pragma pilothouse end(a, b)
#pragma pilothouse sync(n)
#pragma pilothouse probe
  if (n)
#pragma pilothouse begin(a)
    n++;
}",
        expect![[r#"
            this directive is not between two statements of a block
              --> a.c:1
              move it inside a function's braces, above any OpenMP pragma; as the body of an `if` or a loop, it needs braces too
            unknown directive `Begin`
              --> a.c:3
              did you mean `#pragma pilothouse begin(NAME)`?
            unknown directive `start`
              --> a.c:4
              write one of `begin(NAME)`, `end(NAME)`, `probe(NAME, TIME, VALUE...)`, `actuator(VARIABLE, MIN, MAX)`, `sync`
            `#pragma pilothouse` has no directive
              --> a.c:5
              write one of `begin(NAME)`, `end(NAME)`, `probe(NAME, TIME, VALUE...)`, `actuator(VARIABLE, MIN, MAX)`, `sync`
            malformed `end` directive
              --> a.c:6
              write `#pragma pilothouse end(NAME)`, with nothing after it
            malformed `sync` directive
              --> a.c:7
              write `#pragma pilothouse sync`, with nothing after it
            malformed `probe` directive
              --> a.c:8
              write `#pragma pilothouse probe(NAME, TIME, VALUE...)`, with nothing after it
            this directive is not between two statements of a block
              --> a.c:10
              move it inside a function's braces, above any OpenMP pragma; as the body of an `if` or a loop, it needs braces too
        "#]],
    );
}

#[test]
fn unmatched_directives() {
    check(
        ALL,
        "void f(void) {
#pragma pilothouse begin(halo)
#pragma pilothouse end(hallo)
}
void g(void) {
#pragma pilothouse end(halo)
#pragma pilothouse begin(a)
#pragma pilothouse begin(b)
#pragma pilothouse end(a)
#pragma pilothouse end(b)
}",
        expect![[r#"
            `begin(halo)` has no `end(halo)` in its function
              --> a.c:2
              add `#pragma pilothouse end(halo)`; a region that spans functions needs pilothouse_begin() and pilothouse_end() instead
            `end(hallo)` has no `begin(hallo)` in its function
              --> a.c:3
              did you mean `end(halo)`? Otherwise add `begin(hallo)` above
            `end(halo)` has no `begin(halo)` in its function
              --> a.c:6
              add `#pragma pilothouse begin(halo)` above it, or remove it
            `end(a)` comes while `b`, begun on line 8, is still open
              --> a.c:9
              regions must nest: put `#pragma pilothouse end(b)` first
        "#]],
    );
}

#[test]
fn unmatched_brackets_leave_the_file_to_the_compiler() {
    check(
        ALL,
        "void f(void) {\n  g(];\n}",
        expect!["a bracket on line 2 has no partner"],
    );
}

#[test]
fn a_syntax_error_is_not_blamed_on_a_directive() {
    check(
        ALL,
        "stray words - int f(void) {\n#pragma pilothouse begin(a)\n}\nint g(void) {}",
        expect![[r#"
            f a.c:1 Unsafe("its declaration could not be parsed")
            g a.c:4 *
        "#]],
    );
}

#[test]
fn a_lone_carriage_return_ends_a_line() {
    check(
        Show::CopyOf("// old\rvoid f(void) {\r}"),
        "\nvoid f(void) {\n}",
        expect![[r#"
            // old
            void f(void) { REGION(1, K);
            }
        "#]],
    );
}

#[test]
fn names_are_spelled_as_the_user_wrote_them() {
    check(
        ALL,
        "int caf\\U000000e9s(void) { \\u00e9(); }",
        expect![[r#"
            cafés a.c:1 *
              é(é) *
        "#]],
    );
}

#[test]
fn a_type_declared_in_arguments_keeps_its_scope() {
    check(
        Show::Probes,
        "int f(void) { g(sizeof(enum { Q = 4 })); g(sizeof(enum e)); return Q; }",
        expect![[r#"
            int f(void) { REGION(1, K); g(sizeof(enum { Q = 4 })); { REGION(2, K); g(sizeof(enum e)); } return Q; }
        "#]],
    );
}

#[test]
fn a_copy_follows_spliced_lines() {
    check(
        Show::CopyOf("int f(void) { return g()+\\\ng() + \\\n  g();}"),
        "int f(void) { return g()+g() +\n\n  g();}",
        expect![[r#"
            int f(void) { REGION(1, K); return CALL(2, K, g())+\
            CALL(3, K, g()) + \
              CALL(4, K, g());}
        "#]],
    );
}

#[test]
fn a_copy_parts_no_loop_from_a_hidden_else() {
    check(
        Show::CopyOf("void f(int c) {\nfor (;;) if (c) g();\n#ifdef M\nelse g();\n#endif\n}"),
        "void f(int c) {\nfor (;;) if (c) g();\n\n\n\n}",
        expect![[r#"
            void f(int c) { REGION(1, K);
            for (;;) if (c) { REGION(2, K); g(); }
            #ifdef M
            else g();
            #endif
            }
        "#]],
    );
}
